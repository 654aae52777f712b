"""Search by words, in sessions of any backend and in the files of ``memory/``."""

import asyncio
import time
from collections.abc import Callable
from itertools import islice

from tau_core.concurrency import cancel_all
from tau_core.errors import DamagedRecordError, TauError, describe
from tau_core.home import Home
from tau_core.logs import get_logger
from tau_core.memory import index
from tau_core.memory.index import Index, IndexReset
from tau_core.memory.notes import refresh_notes
from tau_core.memory.search import Findings, Passage
from tau_core.memory.store import MarkdownStore
from tau_core.memory.transcripts import Progress, settle, take_in
from tau_core.memory.words import query_terms
from tau_core.sessions.paths import PAGE
from tau_core.sessions.standing import standing_positions
from tau_core.sessions.store import SessionStore

QUIET_S = 2.0  # the index catches up once nothing has been stored for this long
SEARCH_WAITS_S = 5.0  # for a backlog, as after the index was deleted
CHECKED_AT_ONCE = 64

log = get_logger(__name__)


class WordIndex:
    """It notes which sessions it lags behind, and catches up when all is quiet or it is asked."""

    def __init__(self, store: SessionStore, home: Home, on_disk: bool) -> None:
        self._store = store
        self._files = MarkdownStore(home)
        self._said = Index(home.data / "recall.db" if on_disk else None)
        self._noted = Index()  # never on disk, so that a forgotten fact leaves nothing there
        self._behind: dict[str, None] = {}  # the last is taken first
        # Sessions that may have changed before this process began; None until they are listed.
        self._unchecked: dict[str, str] | None = None
        self._stepping = asyncio.Lock()
        self._quiet: asyncio.TimerHandle | None = None
        self._chore: asyncio.Task[None] | None = None

    async def erase(self, session: str) -> None:
        async with self._stepping:
            try:
                await self._said.run(index.erase, session)
            except IndexReset as error:
                self._start_over(error)

    async def close(self) -> None:
        if self._quiet:
            self._quiet.cancel()
        await cancel_all([self._chore] if self._chore else [])
        await asyncio.gather(self._said.close(), self._noted.close())

    async def search_memory(self, query: str, limit: int) -> list[Passage]:
        await self._noted.run(refresh_notes, self._files)
        return await self._noted.run(index.search, query_terms(query), limit)

    async def search_sessions(
        self, query: str, limit: int, within: str = "", not_turn: str = ""
    ) -> Findings:
        if not (terms := query_terms(query)):
            return Findings([], complete=True)
        deadline = time.monotonic() + SEARCH_WAITS_S
        while True:
            complete = await self.catch_up(lambda: time.monotonic() < deadline)
            try:
                found = await self._said.run(index.search, terms, limit, within, not_turn)
            except IndexReset as error:
                self._start_over(error)
                continue
            # Another process may have deleted a session.
            gone = [s for s in {p.source for p in found} if not await self._store.length(s)]
            self._behind |= dict.fromkeys(gone)
            if not (gone and complete):
                return Findings([p for p in found if p.source not in gone], complete)

    async def catch_up(self, may_go_on: Callable[[], bool] = lambda: True) -> bool:
        """Index a page at a time while ``may_go_on``; whether the end was reached."""
        while may_go_on():
            async with self._stepping:
                try:
                    if self._unchecked is None:
                        names = dict.fromkeys(await self._store.sessions(), "")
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
            records = await self._store.read(session, known.resume_at, known.records + 1)
            if not known.is_end_of(records):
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
            records = await self._store.read(session, known.resume_at, known.resume_at + PAGE)
            if await self._said.run(take_in, session, known, records):
                return
            if known.reshaped:
                standing = await standing_positions(self._store, session)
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

    def note_change(self, session: str) -> None:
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
