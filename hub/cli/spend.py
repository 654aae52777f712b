"""``tau spend``. It reads the journal itself, so that it also works while the hub is down."""

import json
import time

import click

from tau_core.cli.options import as_json_option


@click.command()
@as_json_option
def spend(as_json: bool) -> None:
    """Show the tokens and money spent on models."""
    import asyncio

    from hub.journal import Journal
    from hub.spending.days import Day, read_days
    from hub.spending.report import overview, summarise
    from hub.wording.spending import format_spending
    from tau_core.config import Config

    async def read(journal: Journal) -> dict[str, Day]:
        try:
            return await read_days(journal)
        finally:
            await journal.close()

    config = Config.load()
    days = asyncio.run(read(Journal(config.home))) if Journal.was_made(config.home) else {}
    today = config.local_time(time.time()).date().isoformat()
    summary = summarise(days, today, config.budget.daily_usd)
    click.echo(json.dumps(summary, indent=2) if as_json else format_spending(overview(summary)))
