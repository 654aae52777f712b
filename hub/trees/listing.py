"""What tells one session from another in a list."""

from collections.abc import Iterable
from dataclasses import dataclass

from tau_core.messages import UserMessage
from tau_core.sessions.labels import Labels
from tau_core.sessions.paths import read_page
from tau_core.sessions.store import SessionStore

TITLE_CHARS = 160
TITLE_WITHIN = 16  # records


@dataclass(frozen=True)
class Listed:
    session: str
    name: str  # as given with /label
    title: str  # the start of its first message
    at: float


class Listing:
    """Finding a name takes every record, so each is read only once."""

    def __init__(self, store: SessionStore) -> None:
        self._store = store
        self._labels: dict[tuple[str, str], Labels] = {}  # by session and its first entry

    async def describe(self, sessions: Iterable[str]) -> list[Listed]:
        """The latest first."""
        found = {session: await self._describe(session) for session in sessions}
        self._labels = {key: labels for key, labels in self._labels.items() if key[0] in found}
        return sorted(found.values(), key=lambda listed: -listed.at)

    async def _describe(self, session: str) -> Listed:
        store, length = self._store, await self._store.length(session)
        first = await read_page(store, session, 0, TITLE_WITHIN)
        if not first:
            return Listed(session, "", "", 0)
        bodies = (record.entry_or_note().body for record in first)
        title = next((body.text for body in bodies if isinstance(body, UserMessage)), "")
        last = await read_page(store, session, length - 1, length) or first
        labels = self._labels.setdefault((session, first[0].id), Labels())
        name = (await labels.catch_up(store, session)).session_name
        return Listed(session, name, title[:TITLE_CHARS], last[-1].entry_or_note().at)
