"""What the skills that a command uses let it have."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Secret:
    name: str
    value: str = field(repr=False)
    host: str  # the one that it may go to, with ``:port`` unless that is the usual one


@dataclass
class SkillAccess:
    secrets: list[Secret] = field(default_factory=list)
    hosts: set[str] = field(default_factory=set)
    env: dict[str, str] = field(default_factory=dict)  # settings that are no secret
    notes: list[str] = field(default_factory=list)  # for the model


# From a call's key, its command, and whether the owner can be asked.
SkillAccessSource = Callable[[str, str, bool], Awaitable[SkillAccess]]
