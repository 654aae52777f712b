"""What a scratch hub spends is the owner's money, so it goes into the home's ledger."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict

from hub.journal import Journal
from hub.spending.days import Day
from hub.spending.ledger import Ledger, Tallies
from tau_core.config import Config
from tau_core.home import Home


def days_of(home: Home) -> dict[str, Day]:
    async def read() -> dict[str, Day]:
        async with _ledger_of(home) as ledger:
            return ledger.days

    return asyncio.run(read()) if Journal.was_made(home) else {}


def left_today(config: Config) -> float:
    day = days_of(config.home).get(date := today(config)) or Day(date)
    return day.cap(config.budget.daily_usd) - day.usd


def book(config: Config, date: str, models: Tallies, earlier: Tallies) -> float:
    """Count ``models`` in place of ``earlier``, and return the dollars that are left that day.

    While a hub runs, only it writes the ledger.
    """
    from hub.archive.access import keeping_hubs_out
    from hub.client.api import HubClient

    async def directly() -> float:
        async with _ledger_of(config.home) as ledger:
            await ledger.replace(date, earlier, models)
            return ledger.day(date).cap(config.budget.daily_usd) - ledger.day(date).usd

    with keeping_hubs_out(config.home) as is_alone:
        if is_alone:
            with config.home.editing():
                return asyncio.run(directly())
    body = {"date": date, "models": _plain(models), "earlier": _plain(earlier)}
    summary = HubClient(config.home).post("/spending", body)
    return float(summary["cap_usd"] - summary["spent_usd"])


def _plain(tallies: Tallies) -> dict[str, object]:
    return {label: asdict(tally) for label, tally in tallies.items()}


def today(config: Config) -> str:
    return config.local_time(time.time()).date().isoformat()


@asynccontextmanager
async def _ledger_of(home: Home) -> AsyncIterator[Ledger]:
    journal = Journal(home)
    try:
        await (ledger := Ledger(journal)).load()
        yield ledger
    finally:
        await journal.close()
