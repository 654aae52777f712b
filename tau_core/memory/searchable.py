"""A session store that can be searched, whatever its backend."""

from collections.abc import Sequence

from tau_core.config import Config
from tau_core.memory.search import SearchIndex
from tau_core.memory.word_index import WordIndex
from tau_core.sessions import open_session_store
from tau_core.sessions.labels import indexed_labels
from tau_core.sessions.memory import MemoryStore
from tau_core.sessions.store import SessionStore, is_unsaved


class SearchableStore:
    """Passes every call on to ``backend``, and tells ``index`` of each change.

    Unsaved sessions stay in ``unsaved`` instead, and are neither listed nor indexed.
    """

    def __init__(self, backend: SessionStore, index: SearchIndex) -> None:
        self.index = index
        self.backend = backend
        self.unsaved = MemoryStore()

    async def append(self, session: str, records: Sequence[str]) -> None:
        try:
            await self._holder(session).append(session, records)
        finally:
            self._note_change(session)

    async def length(self, session: str) -> int:
        return await self._holder(session).length(session)

    async def read(self, session: str, start: int, stop: int) -> list[str]:
        return await self._holder(session).read(session, start, stop)

    async def labels(self, session: str) -> list[str] | None:
        return await indexed_labels(self._holder(session), session)

    async def sessions(self) -> list[str]:
        return await self.backend.sessions()

    async def delete(self, session: str) -> None:
        await self._holder(session).delete(session)
        self._note_change(session)

    async def unindex(self, session: str) -> None:
        await self.index.erase(session)

    async def close(self) -> None:
        await self.index.close()
        await self.backend.close()

    def _holder(self, session: str) -> SessionStore:
        return self.unsaved if is_unsaved(session) else self.backend

    def _note_change(self, session: str) -> None:
        if not is_unsaved(session):
            self.index.note_change(session)


def open_searchable(config: Config, store: SessionStore | None = None) -> SearchableStore:
    """The home's index is of the home's own sessions, and only if those are on disk too."""
    backend = open_session_store(config) if store is None else store
    on_disk = store is None and not isinstance(backend, MemoryStore)
    return SearchableStore(backend, WordIndex(backend, config.home, on_disk))
