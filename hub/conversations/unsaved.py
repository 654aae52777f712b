"""The conversation of a ``tau chat --no-session`` is erased soon after its window has closed."""

import asyncio
import contextlib
import time
from collections import defaultdict
from sqlite3 import Connection
from typing import TYPE_CHECKING, cast

from hub.conversations.choices import CHOICES
from hub.delivery.attachments import copies_folder
from hub.events import Event
from hub.journal.pruning import erase
from hub.journal.state import StateStore
from tau_core.errors import DamagedRecordError, StorageError
from tau_core.memory.searchable import SearchableStore
from tau_core.sessions.store import (
    UNSAVED,
    delete_sessions,
    is_unsaved,
)

if TYPE_CHECKING:
    from hub.core import Hub

RECONNECT_WITHIN_S = 3
LOOK_EVERY_S = 0.5


async def forget_unsaved(hub: "Hub") -> None:
    """While no turn runs. Their sessions end with the process, so none can be resumed."""
    await _erase_from_journal(hub, f"{UNSAVED}*")
    choices = StateStore(hub.journal, CHOICES)
    for name in await choices.keys(UNSAVED):
        await choices.delete(name)


async def forget_unsaved_at_stop(hub: "Hub") -> None:
    with contextlib.suppress(StorageError, DamagedRecordError):  # the next start tries again
        await forget_unsaved(hub)


class UnsavedWatch:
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
            await delete_sessions(store, lambda conversation: conversation == name)
        hub.conversations.forget(name)
        if self._used_at[name] == used_at:  # else a message has come meanwhile
            del self._used_at[name], self._windows[name]


async def _erase_from_journal(hub: "Hub", pattern: str, condition: str = "") -> None:
    def messages(db: Connection) -> list[str]:
        query = f"SELECT id FROM inbox WHERE conversation GLOB ? {condition}"
        return [name for (name,) in db.execute(query, (pattern,))]

    await erase(hub.journal, copies_folder(hub.config.home), messages)
