"""``tau spend``. It reads the journal itself, so that it also works while the hub is down."""

import json
import time
from typing import TYPE_CHECKING

import click

from tau_core.cli.options import as_json_option
from tau_core.home import Home

if TYPE_CHECKING:
    from hub.spending.days import Day


@click.command()
@as_json_option
def spend(as_json: bool) -> None:
    """Show the tokens and money spent on models."""
    import asyncio

    from hub.spending.report import overview, summarise
    from hub.wording.spending import format_spending
    from tau_core.config import Config

    config = Config.load()
    today = config.local_time(time.time()).date().isoformat()
    summary = summarise(asyncio.run(_stored_days(config.home)), today, config.budget.daily_usd)
    click.echo(json.dumps(summary, indent=2) if as_json else format_spending(overview(summary)))


async def _stored_days(home: Home) -> dict[str, "Day"]:
    from hub.journal import Journal
    from hub.spending.days import read_days

    if not Journal.was_made(home):
        return {}
    journal = Journal(home)
    try:
        return await read_days(journal)
    finally:
        await journal.close()
