"""Standing permissions: what is allowed, and for whom or how long."""

import hashlib
from dataclasses import dataclass
from typing import Literal

from tau_core.language import _

SubjectKind = Literal[
    "command",  # exact, on the host
    "host",  # example.com, or with :port unless that is 80 or 443
    "private_address",  # spelled like a host
    "secret",
    "tool",
    "private_data",
    "links",  # all that a request comes across; it is never granted for longer
]
ScopeKind = Literal["request", "task", "project", "skill", "always"]


@dataclass(frozen=True, slots=True)
class Subject:
    kind: SubjectKind
    name: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}".rstrip()

    @property
    def label(self) -> str:
        """For the owner."""
        return {
            "command": _("the command {name}", name=self.name),
            "host": _("the host {name}", name=self.name),
            "private_address": _("the private address {name}", name=self.name),
            "secret": _("the secret {name}", name=self.name),
            "tool": _("the tool {name}", name=self.name),
            "private_data": _("your private data"),
            "links": _("all links"),
        }[self.kind]


@dataclass(frozen=True, slots=True)
class Scope:
    kind: ScopeKind
    name: str = ""  # a task's id, a project's folder or a skill's name

    @property
    def label(self) -> str:
        return {
            "request": _("for this request"),
            "task": _("for task {name}", name=self.name),
            "project": _("for the project {name}", name=self.name),
            "skill": _("for the skill {name}", name=self.name),
            "always": _("always"),
        }[self.kind]


REQUEST = Scope("request")
ALWAYS = Scope("always")


@dataclass(frozen=True, slots=True)
class Grant:
    scope: Scope
    subject: Subject

    @property
    def is_rule(self) -> bool:
        """Whether it is of the kind that ``/allow`` makes."""
        return self.scope == ALWAYS and self.subject.kind == "command"

    @property
    def id(self) -> str:
        parts = (self.scope.kind, self.scope.name, self.subject.kind, self.subject.name)
        text = self.subject.name if self.is_rule else "\0".join(parts)
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]

    @property
    def label(self) -> str:
        return f"{self.subject.label}, {self.scope.label}"
