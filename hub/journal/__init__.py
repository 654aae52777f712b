"""``data/tau.db``: what the hub has accepted, started, asked and sent.

The modules beside this one hold the queries, as functions of a connection.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from hub.journal.schema import MIGRATIONS
from tau_core.concurrency import backoff
from tau_core.database import Database
from tau_core.errors import DamagedRecordError, StorageError
from tau_core.home import Home
from tau_core.known_files import KnownFiles
from tau_core.logs import get_logger
from tau_core.sessions.tree import FaultHandler

T = TypeVar("T")

log = get_logger(__name__)


class Journal(Database):
    def __init__(self, home: Home) -> None:
        super().__init__(home.data / "tau.db", MIGRATIONS)
        self.fault: str | None = None  # why the latest write failed

    @staticmethod
    def was_made(home: Home) -> bool:
        """Also if it has been lost since, which reading it then reports."""
        return bool(KnownFiles(home.data).matching("tau.db"))

    async def write(self, work: Callable[..., T], *arguments: Any) -> T:
        try:
            result = await super().write(work, *arguments)
        except (StorageError, DamagedRecordError) as error:
            if str(error) != self.fault:
                log.error("The journal cannot be written", reason=str(error))
            self.fault = str(error)
            raise StorageError(self.fault) from None
        self.fault = None
        return result

    async def write_with_retry(self, work: Callable[..., T], *arguments: Any) -> T:
        """Write what has already happened, however long the disk takes to recover."""
        return await retry_on_storage_error(lambda: self.write(work, *arguments))


async def _just_wait(error: StorageError, seconds: float) -> None:
    await asyncio.sleep(seconds)


async def retry_on_storage_error(
    step: Callable[[], Awaitable[T]], wait: FaultHandler = _just_wait
) -> T:
    """Repeat ``step`` until storage lets it through."""
    waits = backoff(0.2, 10)
    while True:
        try:
            return await step()
        except StorageError as error:
            await wait(error, next(waits))
