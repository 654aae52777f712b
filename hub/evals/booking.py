"""What a scratch hub spends is the owner's money, so it goes into the home's ledger."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import asdict

from hub.journal import Journal
from hub.ledger import Ledger
from hub.spending import Charge, Day, Tally
from tau_core.config import Config
from tau_core.home import Home
from tau_core.messages import Usage


def days_of(home: Home) -> dict[str, Day]:
    async def read() -> dict[str, Day]:
        async with _ledger_of(home) as ledger:
            return ledger.days

    return asyncio.run(read()) if (home.data / "tau.db").exists() else {}


def left_today(config: Config) -> float:
    day = days_of(config.home).get(date := _today(config)) or Day(date)
    return day.cap(config.budget.daily_usd) - day.usd


def book(config: Config, models: Mapping[str, Tally]) -> None:
    """While a hub runs, only it writes the ledger."""
    from hub.archive.access import keeping_hubs_out
    from hub.client import HubClient

    async def directly() -> None:
        async with _ledger_of(config.home) as ledger:
            await add_to(ledger, config, models)

    with keeping_hubs_out(config.home) as is_alone:
        if is_alone:
            with config.home.editing():
                asyncio.run(directly())
        else:
            tallies = {label: asdict(tally) for label, tally in models.items()}
            HubClient(config.home).post("/spending", {"models": tallies})


async def add_to(ledger: Ledger, config: Config, models: Mapping[str, Tally]) -> None:
    day = ledger.day(_today(config))
    for label, more in models.items():
        tally = day.models.setdefault(label, Tally(more.price))
        usage = Usage(more.input, more.output, more.cache_read, more.cache_write)
        tally.add(Charge(usage, more.usd, estimated=False))
        tally.calls += more.calls - 1  # the charge has counted as one
        tally.estimated_calls += more.estimated_calls
    await ledger.save(day)


def _today(config: Config) -> str:
    return config.local_time(time.time()).date().isoformat()


@asynccontextmanager
async def _ledger_of(home: Home) -> AsyncIterator[Ledger]:
    journal = Journal(home)
    try:
        await (ledger := Ledger(journal)).load()
        yield ledger
    finally:
        await journal.close()
