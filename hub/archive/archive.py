"""The changes that ``tau session`` makes, the same inside a hub and without one."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass

from hub.archive.leftovers import SessionLeftovers, forget_typed, has_unfinished
from hub.delivery.attachments import copies_folder
from hub.journal import Journal
from hub.journal.pruning import erase
from tau_core.errors import NotFoundError, TauError
from tau_core.home import Home
from tau_core.memory.searchable import SearchableStore
from tau_core.sessions.store import conversation_of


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
            await asyncio.to_thread(forget_typed, self.home, leftovers.typed)
            await self.store.delete(session)
        await self.store.unindex(session)
        return leftovers.copies

    async def _refuse_if_in_use(self, session: str, is_at_rest: bool) -> None:
        conversation = conversation_of(session)
        if session != self.current_of(conversation):
            return
        if not is_at_rest or await self.journal.read(has_unfinished, conversation):
            raise TauError(
                f"{session} is in use: a message in it is not answered yet. "
                "Let the hub finish it, or send /stop, and try again."
            )
