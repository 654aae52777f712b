"""Conversations that are not kept: those that a program did not name, and unsaved ones."""

import asyncio
import contextlib
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Callable
from sqlite3 import Connection
from typing import TYPE_CHECKING, cast

from hub.attachments import copies_folder
from hub.conversation import CHOICES
from hub.conversations import GUESTS
from hub.events import Event
from hub.journal import inbox
from hub.journal.pruning import EVERY_S, FIRST_RUN_AFTER_S, erase
from hub.journal.state import StateStore
from tau_core.errors import DamagedRecordError, StorageError
from tau_core.memory.searchable import SearchableStore
from tau_core.sessions.store import UNSAVED, SessionStore, conversation_of, is_unsaved

if TYPE_CHECKING:
    from hub.core import Hub

RECONNECT_WITHIN_S = 3
LOOK_EVERY_S = 0.5

_UNNAMED = re.compile(rf"{GUESTS}[^:]+:[^:]+:unnamed-[0-9a-f]{{24}}")


def unnamed_conversation() -> str:
    """For ``ProgramTurns.start``. It lasts while the journal keeps one of its messages."""
    return f"unnamed-{secrets.token_hex(12)}"


async def forget_unnamed_forever(hub: "Hub") -> None:
    await asyncio.gather(_forget_hourly(hub), _UnsavedWatch(hub).run())


async def forget_unsaved(hub: "Hub") -> None:
    """While no turn runs. Their sessions end with the process, so none can be resumed."""
    await _erase_from_journal(hub, f"{UNSAVED}*")
    choices = StateStore(hub.journal, CHOICES)
    for name in await choices.keys(UNSAVED):
        await choices.delete(name)


async def forget_unsaved_at_stop(hub: "Hub") -> None:
    with contextlib.suppress(StorageError, DamagedRecordError):  # the next start tries again
        await forget_unsaved(hub)


class _UnsavedWatch:
    """Forgets each unsaved conversation once it has had neither window nor work for a while."""

    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._windows: defaultdict[str, set[str]] = defaultdict(set)
        self._used_at: dict[str, float] = {}
        self._has_any = asyncio.Event()

    async def run(self) -> None:
        self._hub.events.subscribe(self._note)
        while await self._has_any.wait():
            await asyncio.sleep(LOOK_EVERY_S)
            for name in list(self._used_at):
                if self._is_watched(name):
                    self._used_at[name] = time.monotonic()
                elif time.monotonic() - self._used_at[name] > RECONNECT_WITHIN_S:
                    with contextlib.suppress(StorageError):  # the next look tries again
                        await self._forget(name)
            if not self._used_at:
                self._has_any.clear()

    def _note(self, event: Event) -> None:
        if is_unsaved(event.conversation) and event.address:
            self._windows[event.conversation].add(event.address.chat)
            self._used_at[event.conversation] = time.monotonic()
            self._has_any.set()

    def _is_watched(self, name: str) -> bool:
        events = self._hub.events
        return name in events.followed or not self._windows[name].isdisjoint(events.open_windows)

    async def _forget(self, name: str) -> None:
        hub, used_at = self._hub, self._used_at[name]
        async with hub.conversations.at_rest(name) as is_at_rest:
            if not is_at_rest:
                return
            await hub.trail.flush()
            await _erase_from_journal(hub, name, "AND finished_at NOTNULL")
            await StateStore(hub.journal, CHOICES).delete(name)
            store = cast(SearchableStore, hub.agent.store).unsaved
            await _delete_sessions(store, lambda conversation: conversation == name)
        hub.conversations.forget(name)
        if self._used_at[name] == used_at:  # else a message has come meanwhile
            del self._used_at[name], self._windows[name]


async def _erase_from_journal(hub: "Hub", pattern: str, condition: str = "") -> None:
    def messages(db: Connection) -> list[str]:
        query = f"SELECT id FROM inbox WHERE conversation GLOB ? {condition}"
        return [name for (name,) in db.execute(query, (pattern,))]

    await erase(hub.journal, copies_folder(hub.config.home), messages)


async def _forget_hourly(hub: "Hub") -> None:
    await asyncio.sleep(FIRST_RUN_AFTER_S)
    while True:
        with contextlib.suppress(StorageError):  # the next run tries again
            await _forget_unnamed(hub)
        await asyncio.sleep(EVERY_S)


async def _forget_unnamed(hub: "Hub") -> None:
    recent = await hub.journal.read(inbox.conversations)

    def is_over(name: str) -> bool:
        is_in_use = name in recent or hub.conversations.is_open(name)
        return bool(_UNNAMED.fullmatch(name)) and not is_in_use

    await _delete_sessions(hub.agent.store, is_over)


async def _delete_sessions(store: SessionStore, is_over: Callable[[str], bool]) -> None:
    for session in await store.sessions():
        if is_over(conversation_of(session)):
            await store.delete(session)
