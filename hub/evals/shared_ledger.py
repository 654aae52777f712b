"""The ledger of a scratch hub, which writes through to the owner's."""

import asyncio
import copy

from hub.evals.booking import book
from hub.journal import Journal
from hub.spending.days import Day, Tally
from hub.spending.ledger import Ledger
from tau_core.config import Config
from tau_core.errors import StorageError, TauError


class SharedLedger(Ledger):
    """So a paid call counts for the owner before it leaves, whichever process is killed."""

    def __init__(self, journal: Journal, owner: Config, cap_usd: float) -> None:
        super().__init__(journal)
        self._owner = owner
        self._cap_usd = cap_usd
        self._booked: dict[str, dict[str, Tally]] = {}  # by date
        self._booking = asyncio.Lock()

    async def save(self, day: Day) -> None:
        await asyncio.shield(self._share(day))  # or a booking could be made and not remembered
        await super().save(day)

    async def _share(self, day: Day) -> None:
        async with self._booking:
            paid = {label: copy.copy(tally) for label, tally in day.models.items() if tally.usd}
            if paid == (earlier := self._booked.get(day.date, {})):
                return
            try:
                left_usd = await asyncio.to_thread(book, self._owner, day.date, paid, earlier)
            except TauError as error:
                raise StorageError(f"The run's spending cannot be counted: {error}") from None
            self._booked[day.date] = paid
            day.cap_usd = min(self._cap_usd, sum(each.usd for each in paid.values()) + left_usd)
