"""What a tool call changed or sent out, as the owner's receipt tells it."""

from dataclasses import dataclass
from typing import Protocol

from tau_core.language import _
from tau_core.messages import Json
from tau_core.secrets import scrub
from tau_core.text import clip

QUOTED_CHARS = 120
FILES = "files"  # the kind that stands for all the changes under one checkpoint

_PLAIN_QUOTES = str.maketrans("“”", '""')


@dataclass(frozen=True, slots=True)
class Effect:
    kind: str  # names the ``Reverter`` of a change
    action: str  # such as "Remembered". A receipt lists the subjects of one action together
    subject: str  # with the model's words ``quoted``
    change: Json | None = None  # what the ``Reverter`` needs; ``None`` if nothing was changed

    @classmethod
    def search(cls, query: str) -> "Effect":
        return cls("search", _("Searched for"), quoted(query))

    @classmethod
    def site(cls, host: str) -> "Effect":
        return cls("site", _("Visited"), quoted(host))


class Reverter(Protocol):
    """Takes back the changes of one kind."""

    async def stands(self, change: Json) -> bool:
        """Whether things are as ``change`` left them."""

    async def revert(self, change: Json) -> bool:
        """Take it back if it stands, and return whether it did."""


def quoted(text: str) -> str:
    """One short line, which can neither end its own quotation nor steer a terminal."""
    start = " ".join(scrub(text).split())[: 2 * QUOTED_CHARS].translate(_PLAIN_QUOTES)
    return f"“{clip(''.join(filter(str.isprintable, start)), QUOTED_CHARS)}”"
