"""The changes that ``tau session`` makes, the same inside a hub and without one."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from sqlite3 import Connection

from hub.delivery.attachments import copies_folder
from hub.journal import Journal
from hub.journal.pruning import erase
from tau_core.errors import NotFoundError, StorageError, TauError, explaining
from tau_core.home import Home, write_atomically
from tau_core.memory.searchable import SearchableStore
from tau_core.messages import Text, UserMessage
from tau_core.sessions.paths import every_record, read_page
from tau_core.sessions.store import SessionStore, conversation_of

_HISTORY_ITEM = re.compile(rb"\n# [^\n]*\n((?:\+[^\n]*\n)+)")  # as prompt_toolkit writes it
_FINISHED = """
    SELECT id, turn, conversation = ? AND received_at >= ? AND CASE WHEN json_valid(message)
        THEN json_extract(message, '$.text') LIKE '/%' END
    FROM inbox WHERE finished_at NOTNULL
"""


@dataclass(frozen=True)
class Archive:
    home: Home
    store: SearchableStore
    journal: Journal
    current_of: Callable[[str], str]  # a conversation's session
    # As ``Conversations.at_rest``. Without a hub, nothing works.
    at_rest: Callable[[str], AbstractAsyncContextManager[bool]] = lambda _: nullcontext(True)

    async def add(self, session: str, records: Sequence[str]) -> None:
        async with self.at_rest(conversation_of(session)) as is_at_rest:
            await self._refuse_if_in_use(session, is_at_rest)
            if await self.store.length(session):
                raise TauError(f"The session {session} exists already.")
            try:
                await self.store.append(session, records)
            except TauError:
                await self.store.delete(session)  # a plug-in's backend may have kept a part
                raise

    async def delete(self, session: str) -> list[str]:
        """Return the sessions that still hold a part of it, as a fork does."""
        async with self.at_rest(conversation_of(session)) as is_at_rest:
            if not await self.store.length(session):
                raise NotFoundError(f"There is no session {session}.")
            await self._refuse_if_in_use(session, is_at_rest)
            leftovers = await SessionLeftovers.of(self.store, session)
            # The session goes last: after a failure, it is there to be deleted again.
            await erase(self.journal, copies_folder(self.home), leftovers.messages)
            await asyncio.to_thread(_forget_typed, self.home, leftovers.typed)
            await self.store.delete(session)
        await self.store.unindex(session)
        return leftovers.copies

    async def _refuse_if_in_use(self, session: str, is_at_rest: bool) -> None:
        conversation = conversation_of(session)
        if session != self.current_of(conversation):
            return
        if not is_at_rest or await self.journal.read(_has_unfinished, conversation):
            raise TauError(
                f"{session} is in use: a message in it is not answered yet. "
                "Let the hub finish it, or send /stop, and try again."
            )


@dataclass
class SessionLeftovers:
    """What a session leaves outside the session store."""

    session: str
    began_at: float = float("inf")
    turns: set[str] = field(default_factory=set)  # that no other session has
    typed: set[str] = field(default_factory=set)
    copies: list[str] = field(default_factory=list)  # sessions that share entries with it

    @classmethod
    async def of(cls, store: SessionStore, session: str) -> "SessionLeftovers":
        leftovers, ids = cls(session), set()
        async for record in every_record(store, session):
            entry = record.entry_or_note()
            ids.add(entry.id)
            leftovers.turns.add(entry.turn)
            leftovers.began_at = min(leftovers.began_at, entry.at)
            if isinstance(entry.body, UserMessage):
                leftovers.typed |= {
                    b.text.strip() for b in entry.body.content if isinstance(b, Text)
                }
        for other in sorted(set(await store.sessions()) - {session}):
            # A copy begins at a root of its source.
            if any(first.id in ids for first in await read_page(store, other, 0, 1)):
                leftovers.copies.append(other)
                leftovers.turns -= {
                    r.entry_or_note().turn async for r in every_record(store, other)
                }
        return leftovers

    def messages(self, db: Connection) -> list[str]:
        """Its turns, and the commands since it began, as the answer to /tree quotes it."""
        rows = db.execute(_FINISHED, (conversation_of(self.session), self.began_at))
        found = [name for name, turn, is_command in rows if turn in self.turns or is_command]
        owed = db.execute("SELECT turn FROM outbox WHERE finished_at IS NULL")
        if {turn for (turn,) in owed}.intersection(found):
            raise TauError(f"A reply in {self.session} is not delivered yet. Try again later.")
        return found


def _has_unfinished(db: Connection, conversation: str) -> bool:
    query = "SELECT 1 FROM inbox WHERE finished_at IS NULL AND conversation = ?"
    return db.execute(query, (conversation,)).fetchone() is not None


def _forget_typed(home: Home, texts: set[str]) -> None:
    """Take ``texts`` out of what the terminal's arrow keys bring back."""

    def kept(item: re.Match[bytes]) -> bytes:
        text = item[1][1:].replace(b"\n+", b"\n").decode(errors="replace")
        return b"" if text.strip() in texts else item[0]

    path = home.data / "chat.history"
    with explaining("change", path, StorageError):
        if path.exists():
            write_atomically(path, _HISTORY_ITEM.sub(kept, path.read_bytes()))
