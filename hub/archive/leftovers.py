"""What a session leaves outside the session store."""

import re
from dataclasses import dataclass, field
from sqlite3 import Connection

from tau_core.errors import StorageError, TauError
from tau_core.home import Home, write_atomically
from tau_core.messages import Text, UserMessage
from tau_core.sessions.paths import every_record, read_page
from tau_core.sessions.store import SessionStore, conversation_of

_HISTORY_ITEM = re.compile(rb"\n# [^\n]*\n((?:\+[^\n]*\n)+)")  # as prompt_toolkit writes it
_FINISHED = """
    SELECT id, turn, conversation = ? AND received_at >= ? AND CASE WHEN json_valid(message)
        THEN json_extract(message, '$.text') LIKE '/%' END
    FROM inbox WHERE finished_at NOTNULL
"""


@dataclass
class SessionLeftovers:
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


def has_unfinished(db: Connection, conversation: str) -> bool:
    query = "SELECT 1 FROM inbox WHERE finished_at IS NULL AND conversation = ?"
    return db.execute(query, (conversation,)).fetchone() is not None


def forget_typed(home: Home, texts: set[str]) -> None:
    """Take ``texts`` out of what the terminal's arrow keys bring back."""

    def kept(item: re.Match[bytes]) -> bytes:
        text = item[1][1:].replace(b"\n+", b"\n").decode(errors="replace")
        return b"" if text.strip() in texts else item[0]

    path = home.data / "chat.history"
    try:
        if path.exists():
            write_atomically(path, _HISTORY_ITEM.sub(kept, path.read_bytes()))
    except OSError as error:
        raise StorageError(f"Cannot change {path}: {error.strerror}.") from None
