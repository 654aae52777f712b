"""A subtask's session. It lies in the journal, and only until the turn above it has ended."""

from collections.abc import Sequence

from hub.journal.state import StateStore
from tau_core.sessions.entries import ENTRY_CODEC, Body
from tau_core.sessions.memory import MemoryStore
from tau_core.sessions.tree import Session


class Record(MemoryStore):
    """The store of one session. Without ``state``, it is lost with the process."""

    session: Session

    def __init__(self, state: StateStore | None) -> None:
        super().__init__()
        self.bodies: list[Body] = []  # also those that have left the path
        self._state = state

    async def open(self, name: str) -> None:
        stored = await self._state.items(f"{name}/") if self._state else {}
        await self._hold(name, [record for key in sorted(stored) for record in stored[key]])
        self.session = await Session.open(self, name)

    async def append(self, session: str, records: Sequence[str]) -> None:
        if self._state:
            await self._state.set(f"{session}/{len(self.bodies):06}", list(records))
        await self._hold(session, records)

    async def _hold(self, name: str, records: Sequence[str]) -> None:
        self.bodies += [ENTRY_CODEC.decode(r, f"A record of subtask {name}").body for r in records]
        await super().append(name, records)
