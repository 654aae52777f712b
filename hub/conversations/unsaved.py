"""The conversation of a ``tau chat --no-session`` is erased soon after its window has closed."""

import asyncio
import contextlib
import time
from collections import defaultdict
from sqlite3 import Connection

from hub.conversations.choices import CHOICES
from hub.conversations.intake import Conversations
from hub.delivery.attachments import copies_folder
from hub.delivery.trail import Trail
from hub.events import Event
from hub.events.bus import EventBus
from hub.journal import Journal
from hub.journal.pruning import erase
from hub.journal.state import StateStore
from tau_core.agent.loop import Agent
from tau_core.errors import DamagedRecordError, StorageError
from tau_core.sessions.store import (
    UNSAVED,
    delete_sessions,
    is_unsaved,
)

RECONNECT_WITHIN_S = 3
LOOK_EVERY_S = 0.5


class UnsavedWatch:
    """Forgets each unsaved conversation once it has had neither window nor work for a while."""

    def __init__(
        self,
        agent: Agent,
        journal: Journal,
        events: EventBus,
        trail: Trail,
        conversations: Conversations,
    ) -> None:
        self._agent = agent
        self._journal = journal
        self._events = events
        self._trail = trail
        self._conversations = conversations
        self._windows: defaultdict[str, set[str]] = defaultdict(set)
        self._used_at: dict[str, float] = {}
        self._has_any = asyncio.Event()

    async def forget_all(self) -> None:
        """While no turn runs. Their sessions end with the process, so none can be resumed."""
        await self._erase_from_journal(f"{UNSAVED}*")
        choices = StateStore(self._journal, CHOICES)
        for name in await choices.keys(UNSAVED):
            await choices.delete(name)

    async def close(self) -> None:
        with contextlib.suppress(StorageError, DamagedRecordError):  # the next start tries again
            await self.forget_all()

    async def run(self) -> None:
        self._events.subscribe(self._note)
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
        events = self._events
        return name in events.followed or not self._windows[name].isdisjoint(events.open_windows)

    async def _forget(self, name: str) -> None:
        used_at = self._used_at[name]
        async with self._conversations.at_rest(name) as is_at_rest:
            if not is_at_rest:
                return
            await self._trail.flush()
            await self._erase_from_journal(name, "AND finished_at NOTNULL")
            await StateStore(self._journal, CHOICES).delete(name)
            store = self._agent.store.unsaved
            await delete_sessions(store, lambda conversation: conversation == name)
        self._conversations.forget(name)
        if self._used_at[name] == used_at:  # else a message has come meanwhile
            del self._used_at[name], self._windows[name]

    async def _erase_from_journal(self, pattern: str, condition: str = "") -> None:
        def messages(db: Connection) -> list[str]:
            query = f"SELECT id FROM inbox WHERE conversation GLOB ? {condition}"
            return [name for (name,) in db.execute(query, (pattern,))]

        await erase(self._journal, copies_folder(self._agent.config.home), messages)
