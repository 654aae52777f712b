"""A session is a tree of entries. Its newest entry is the leaf, and the way there its path."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from tau_core.concurrency import backoff, uninterrupted
from tau_core.errors import StorageError
from tau_core.messages import AssistantMessage, ToolCall, ToolResult, UserMessage
from tau_core.sessions.context import Context
from tau_core.sessions.entries import (
    ENTRY_CODEC,
    HIDDEN,
    Body,
    Branch,
    Compaction,
    Elision,
    Entry,
    Note,
    Restoration,
    new_id,
)
from tau_core.sessions.loading import Loaded, load
from tau_core.sessions.store import SessionStore

MOST_WASTED = 200  # records that opening a session may pass in vain

FaultHandler = Callable[[StorageError, float], Awaitable[None]]


class Session:
    """One view of a session, to which any task may append.

    With ``on_fault``, a failed write waits and tries again.
    """

    def __init__(self, store: SessionStore, name: str) -> None:
        self.name = name
        self.on_fault: FaultHandler | None = None
        self.store = store
        self._loaded = Loaded()
        self._writing = asyncio.Lock()

    @classmethod
    async def open(cls, store: SessionStore, name: str) -> "Session":
        session = cls(store, name)
        session._loaded = await load(store, name)
        return session

    @property
    def path(self) -> list[Entry]:
        """The latest turn and all that the model sees verbatim. Other entries may be missing."""
        return self._loaded.path

    @property
    def context(self) -> Context:
        return self._loaded.context

    @property
    def leaf(self) -> str | None:
        return self.path[-1].id if self.path else None

    def entries_of(self, turn: str) -> list[Entry]:
        """The entries of ``turn``, if it is the latest one."""
        return list(takewhile(lambda entry: entry.turn == turn, reversed(self.path)))[::-1]

    def open_calls(self) -> list[tuple[str, ToolCall]]:
        """The tool calls that still lack a result, each with a key that names it for good."""
        return open_calls_of(self.path)

    def awaits_reply(self) -> bool:
        """Whether the latest turn is unfinished. A note or a move ends it."""
        for entry in reversed(self.path):
            match entry.body:
                case UserMessage() | ToolResult():
                    return True
                case AssistantMessage():
                    return bool(entry.body.tool_calls)
                case Note() | Branch() | Elision() | Restoration():
                    return False
        return False

    async def append(self, turn: str, *bodies: Body) -> Entry:
        """Store ``bodies`` under the leaf, and return the entry of the last."""
        async with self._writing:
            return await self._write(self._chain(self.leaf, turn, bodies))

    async def branch(self, parent: str | None, turn: str, *bodies: Body) -> Entry:
        """Go on from the entry ``parent``. What came after it stays in the store."""
        async with self._writing:
            return await self._write(self._chain(parent, turn, bodies))

    def _chain(self, parent: str | None, turn: str, bodies: Sequence[Body]) -> list[Entry]:
        entries = []
        for body in bodies:
            if isinstance(body, Compaction):  # only now can no other task change the state
                body = replace(body, state=dict(self.context.state))
            entries.append(Entry(new_id(), parent, time.time(), turn, body))
            parent = entries[-1].id
        return entries

    async def _write(self, entries: Sequence[Entry]) -> Entry:
        waits = backoff(0.2, 10)
        while True:
            try:
                await uninterrupted(self._store_then_adopt(entries))
                break
            except StorageError as error:
                if self.on_fault is None:
                    raise
                await self.on_fault(error, next(waits))
        if self._loaded.wasted > MOST_WASTED + len(self.context.verbatim):
            with contextlib.suppress(StorageError):  # the next write tries again
                await uninterrupted(self._leave_shortcut(entries[-1].turn))
        return entries[-1]

    async def _store_then_adopt(self, entries: Sequence[Entry]) -> None:
        records = [ENTRY_CODEC.encode(entry) for entry in entries]
        await self.store.append(self.name, records)
        reshapes = any(isinstance(e.body, Compaction | Elision | Restoration) for e in entries)
        if reshapes or entries[0].parent != self.leaf:
            self._loaded = await load(self.store, self.name)
            return
        for entry in entries:
            self.path.append(entry)
            self.context.add(entry)
            self._loaded.wasted += entry.id not in self.context.verbatim

    async def _leave_shortcut(self, turn: str) -> None:
        if self.leaf not in self._loaded.positions:  # only reading tells where a write has landed
            self._loaded = await load(self.store, self.name)
        [entry] = self._chain(self.leaf, turn, [self._loaded.shortcut()])
        await self.store.append(self.name, [ENTRY_CODEC.encode(entry)])
        self._loaded = await load(self.store, self.name)


def open_calls_of(path: Sequence[Entry]) -> list[tuple[str, ToolCall]]:
    visible = (entry for entry in reversed(path) if not isinstance(entry.body, HIDDEN))
    for answered, entry in enumerate(visible):
        if isinstance(entry.body, AssistantMessage):
            calls = list(enumerate(entry.body.tool_calls))[answered:]
            return [(f"{entry.id}.{number}", call) for number, call in calls]
        if not isinstance(entry.body, ToolResult):
            break
    return []
