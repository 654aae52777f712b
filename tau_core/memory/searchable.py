"""A session store that can be searched, whatever its backend."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from tau_core.concurrency import cancel_all
from tau_core.config import Config
from tau_core.errors import DamagedRecordError, TauError, describe
from tau_core.home import Home
from tau_core.logs import get_logger
from tau_core.memory import index
from tau_core.memory.index import Index, IndexReset, Passage
from tau_core.memory.notes import refresh_notes
from tau_core.memory.store import MarkdownStore
from tau_core.memory.transcripts import Progress, settle, take_in
from tau_core.sessions import open_session_store
from tau_core.sessions.labels import indexed_labels
from tau_core.sessions.memory import MemoryStore
from tau_core.sessions.paths import PAGE
from tau_core.sessions.standing import standing_positions
from tau_core.sessions.store import SessionStore, is_unsaved

QUIET_S = 2.0  # the index catches up once nothing has been stored for this long
SEARCH_WAITS_S = 5.0  # for a backlog, as after the index was deleted
CHECKED_AT_ONCE = 64

log = get_logger(__name__)


@dataclass(frozen=True)
class Findings:
    passages: list[Passage]
    complete: bool  # whether every session was searched to its end


class SearchableStore:
    """Passes every call on to ``backend``, and notes which sessions the index lags behind.

    Unsaved sessions stay in ``unsaved`` instead, and are neither listed nor indexed.
    """

    def __init__(self, backend: SessionStore, home: Home, on_disk: bool) -> None:
        self.backend = backend
        self.unsaved = MemoryStore()
        self._files = MarkdownStore(home)
        self._said = Index(home.data / "recall.db" if on_disk else None)
        self._noted = Index()  # never on disk, so that a forgotten fact leaves nothing there
        self._behind: dict[str, None] = {}  # the last is taken first
        # Sessions that may have changed before this process began; None until they are listed.
        self._unchecked: dict[str, str] | None = None
        self._stepping = asyncio.Lock()
        self._quiet: asyncio.TimerHandle | None = None
        self._chore: asyncio.Task[None] | None = None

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
        """Take the words of a deleted session out of the index's files, and do it now."""
        async with self._stepping:
            try:
                await self._said.run(index.erase, session)
            except IndexReset as error:
                self._start_over(error)

    async def close(self) -> None:
        if self._quiet:
            self._quiet.cancel()
        await cancel_all([self._chore] if self._chore else [])
        await asyncio.gather(self._said.close(), self._noted.close(), self.backend.close())

    async def search_memory(self, terms: dict[str, float], limit: int) -> list[Passage]:
        await self._noted.run(refresh_notes, self._files)
        return await self._noted.run(index.search, terms, limit)

    async def search_sessions(
        self, terms: dict[str, float], limit: int, within: str = "", not_turn: str = ""
    ) -> Findings:
        deadline = time.monotonic() + SEARCH_WAITS_S
        while True:
            complete = await self.catch_up(lambda: time.monotonic() < deadline)
            try:
                found = await self._said.run(index.search, terms, limit, within, not_turn)
            except IndexReset as error:
                self._start_over(error)
                continue
            # Another process may have deleted a session.
            gone = [name for name in {p.source for p in found} if not await self.length(name)]
            self._behind |= dict.fromkeys(gone)
            if not (gone and complete):
                return Findings([p for p in found if p.source not in gone], complete)

    async def catch_up(self, may_go_on: Callable[[], bool] = lambda: True) -> bool:
        """Index a page at a time while ``may_go_on``; whether the end was reached."""
        while may_go_on():
            async with self._stepping:
                try:
                    if self._unchecked is None:
                        names = dict.fromkeys(await self.sessions(), "")
                        self._unchecked = names | await self._said.run(index.marks)
                    if self._behind:
                        await self._step()
                    elif self._unchecked:
                        await self._check_some(self._unchecked)
                    else:
                        return True
                except IndexReset as error:
                    self._start_over(error)
        return False

    async def _check_some(self, marks: dict[str, str]) -> None:
        async def check(session: str) -> None:
            known = Progress.from_mark(marks[session])
            if not known.is_end_of(await self.read(session, known.resume_at, known.records + 1)):
                self._behind[session] = None

        some = list(islice(reversed(marks), CHECKED_AT_ONCE))
        faults = await asyncio.gather(*map(check, some), return_exceptions=True)
        for session, fault in zip(some, faults, strict=True):
            del marks[session]
            if fault:  # the step will meet it again, and knows what to do
                self._behind[session] = None

    async def _step(self) -> None:
        session, _ = self._behind.popitem()
        has_more = True
        try:
            known = await self._said.run(Progress.of, session)
            records = await self.read(session, known.resume_at, known.resume_at + PAGE)
            if await self._said.run(take_in, session, known, records):
                return
            if known.reshaped:
                standing = await standing_positions(self, session)
                await self._said.run(settle, session, known, standing)
            has_more = False
        except DamagedRecordError as error:
            log.warning(f"{error} It cannot be recalled.")
            has_more = False
        finally:
            if has_more:
                self._behind[session] = None

    def _start_over(self, error: IndexReset) -> None:
        log.warning(f"{error} It is being made again.")
        self._unchecked = None

    def _holder(self, session: str) -> SessionStore:
        return self.unsaved if is_unsaved(session) else self.backend

    def _note_change(self, session: str) -> None:
        if is_unsaved(session):
            return
        self._behind[session] = None
        if self._quiet:
            self._quiet.cancel()
        self._quiet = asyncio.get_running_loop().call_later(QUIET_S, self._on_quiet)

    def _on_quiet(self) -> None:
        self._quiet = None
        if not self._chore or self._chore.done():
            self._chore = asyncio.create_task(self._catch_up_while_quiet())

    async def _catch_up_while_quiet(self) -> None:
        try:
            if await self.catch_up(lambda: self._quiet is None):
                await self._noted.run(refresh_notes, self._files)
        except Exception as error:
            write = log.warning if isinstance(error, TauError) else log.exception
            write("The search index is behind", reason=describe(error))


def open_searchable(config: Config, store: SessionStore | None = None) -> SearchableStore:
    """The home's index is of the home's own sessions, and only if those are on disk too."""
    backend = open_session_store(config) if store is None else store
    on_disk = store is None and not isinstance(backend, MemoryStore)
    return SearchableStore(backend, config.home, on_disk)
