"""The entries of a session tree. This is a stored format."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Discriminator

from tau_core.codec import Codec
from tau_core.messages import AssistantMessage, Json, ToolResult, UserMessage
from tau_core.trace import Trace

# A system prompt has a section whose name starts so while it, or a tool, holds a stranger's words.
OUTSIDE_SECTION = "outside"


@dataclass(frozen=True, slots=True)
class Note:
    """Something that tau tells the model, and that asks for no answer."""

    text: str
    trace: Trace | None = None
    type: Literal["note"] = "note"


@dataclass(frozen=True, slots=True)
class Prefix:
    """Starts a prompt prefix: from here on, the model, tools and system prompt are these."""

    model: str
    tools: str  # a digest
    sections: dict[str, str]  # of the system prompt, by name
    type: Literal["prefix"] = "prefix"

    @property
    def trace(self) -> Trace:
        return Trace(outside=holds_outside(self.sections))


@dataclass(frozen=True, slots=True)
class Revision:
    """Sections of the frozen system prompt have changed, and ``text`` tells the model how."""

    sections: dict[str, str]
    text: str
    type: Literal["revision"] = "revision"

    @property
    def trace(self) -> Trace:
        return Trace(outside=holds_outside(self.sections))


@dataclass(frozen=True, slots=True)
class Compaction:
    """``summary`` stands for all before the entry ``first_kept``; with None, for everything."""

    summary: str
    first_kept: str | None
    trace: Trace  # of the whole path so far
    state: Json = field(default_factory=dict)  # likewise; ``Session.append`` fills it in
    type: Literal["compaction"] = "compaction"


@dataclass(frozen=True, slots=True)
class Branch:
    """The leaf moved here from the entry ``left``. The model sees only ``summary``."""

    left: str | None
    summary: str = ""
    trace: Trace | None = None  # of what the summary was made from
    type: Literal["branch"] = "branch"


@dataclass(frozen=True, slots=True)
class Elision:
    """The model no longer sees the messages from ``first`` to ``last``, both included."""

    first: str
    last: str
    type: Literal["elision"] = "elision"


@dataclass(frozen=True, slots=True)
class Restoration:
    """The entry ``elision`` no longer counts."""

    elision: str
    type: Literal["restoration"] = "restoration"


@dataclass(frozen=True, slots=True)
class State:
    """From here on, ``name`` has the JSON ``value``. None removes it."""

    name: str
    value: Any
    type: Literal["state"] = "state"


@dataclass(frozen=True, slots=True)
class Label:
    """Names the entry ``target``, or with None the session. An empty text removes the name."""

    target: str | None
    text: str
    type: Literal["label"] = "label"


@dataclass(frozen=True, slots=True)
class Foreign:
    """An imported record that means nothing here."""

    data: Json
    type: Literal["foreign"] = "foreign"


@dataclass(frozen=True, slots=True)
class Shortcut:
    """Spares a reader the way further back. It says nothing that the path does not."""

    kept: dict[str, int]  # the entries that the context is made of, and where they are stored
    trace: Trace
    state: Json
    counted_tokens: int
    type: Literal["shortcut"] = "shortcut"


HIDDEN = State | Label | Foreign | Shortcut  # may stand anywhere, even before a call's result
Reshaping = Compaction | Branch | Elision | Restoration
Body = UserMessage | AssistantMessage | ToolResult | Note | Prefix | Revision | Reshaping | HIDDEN


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    parent: str | None
    at: float
    turn: str  # the id of the message that began the turn
    body: Annotated[Body, Discriminator("type")]


ENTRY_CODEC: Codec[Entry] = Codec(Entry)


def new_id() -> str:
    return os.urandom(6).hex()


def replies_in(entries: Iterable[Entry]) -> list[AssistantMessage]:
    return [entry.body for entry in entries if isinstance(entry.body, AssistantMessage)]


def holds_outside(sections: dict[str, str]) -> bool:
    return any(text and name.startswith(OUTSIDE_SECTION) for name, text in sections.items())
