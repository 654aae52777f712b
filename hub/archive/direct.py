"""The sessions of a home on which no hub runs."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict

from hub.archive.archive import Archive
from hub.channel import Json
from hub.conversations.choices import CHOICES, read_choices
from hub.journal import Journal, state
from hub.trees.listing import Listing
from tau_core.codec import well_formed
from tau_core.config import Config
from tau_core.errors import TauError
from tau_core.home import Home
from tau_core.memory.searchable import open_searchable
from tau_core.sessions.memory import MemoryStore
from tau_core.sessions.paths import PAGE
from tau_core.sessions.store import conversation_of


@contextmanager
def open_directly(home: Home) -> Iterator["Direct"]:
    store, journal = open_searchable(Config.load(home)), Journal(home)
    with asyncio.Runner() as runner:
        try:
            stored = runner.run(journal.read(state.records, CHOICES))
            current = {name: read_choices(name, record).session for name, record in stored.items()}
            yield Direct(Archive(home, store, journal, lambda n: current.get(n, n)), runner)
        finally:
            runner.run(store.close())
            runner.run(journal.close())


class Direct:
    def __init__(self, archive: Archive, runner: asyncio.Runner) -> None:
        self._archive = archive
        self._store = archive.store
        self._run = runner.run

    def listed(self, only: str = "") -> list[Json]:
        found = self._run(Listing(self._store).describe(self._run(self._store.sessions()), only))
        return [self._place(listed.session) | asdict(listed) for listed in found]

    def page(self, session: str, start: int) -> list[str]:
        return list(map(well_formed, self._run(self._store.read(session, start, start + PAGE))))

    def add(self, session: str, records: Sequence[str]) -> None:
        if isinstance(self._store.backend, MemoryStore):
            raise TauError("The memory backend keeps sessions only while a hub runs. Start one.")
        with self._archive.home.editing():
            self._run(self._archive.add(session, records))

    def delete(self, session: str) -> list[str]:
        with self._archive.home.editing():
            return self._run(self._archive.delete(session))

    def _place(self, session: str) -> Json:
        conversation = conversation_of(session)
        is_current = session == self._archive.current_of(conversation)
        return {"session": session, "conversation": conversation, "current": is_current}
