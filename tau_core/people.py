"""Who someone is to tau, and what follows from that. Code asks for a right, not for a kind."""

from typing import Literal, get_args

PersonKind = Literal["owner", "guest", "program"]
Right = Literal[
    "approve",  # answer questions, hold standing permissions, and use the control API
    "instruct",  # their words are not outside content
    "manage_others",  # see and change what others have scheduled or done
    "see_faults",  # causes that may name the owner's accounts or machine
    "use_everything",  # every tool, command, model and profile
    "use_private_data",  # user.md, memory, history, skills and files
]

_RIGHTS: dict[PersonKind, frozenset[Right]] = {
    "owner": frozenset(get_args(Right)),
    "guest": frozenset(),
    "program": frozenset(),
}


class Person:
    __slots__ = ()

    role: PersonKind

    @property
    def is_owner(self) -> bool:
        """For saying who they are. What they may do is a matter of ``may``."""
        return self.role == "owner"

    def may(self, right: Right) -> bool:
        return right in _RIGHTS[self.role]
