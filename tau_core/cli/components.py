"""``tau components``."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict

import click

from tau_core.cli.table import print_table

_HEADINGS = ("GROUP", "NAME", "DISTRIBUTION", "VERSION", "ENABLED", "NOTE")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def components(as_json: bool) -> None:
    """List the built-in and installed components."""
    from tau_core.cli.inventory import format_tiers, take_inventory
    from tau_core.config import Config

    with redirect_stdout(sys.stderr):  # a plug-in may print as it is imported
        items = list(take_inventory(Config.load()))
    if as_json:
        click.echo(json.dumps([asdict(item) for item in items], indent=2))
        return
    rows = [_HEADINGS]
    for item in items:
        shadowed = item.shadowed_by and f"shadowed by {item.shadowed_by}"
        note = item.error or shadowed or format_tiers(item.tools)
        enabled = "yes" if item.enabled else "no"
        rows.append((item.group, item.name, item.distribution, item.version, enabled, note))
    print_table(rows)
