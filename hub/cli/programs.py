"""``tau token`` and ``tau notify``."""

import json
import os
import time

import click

from hub.channel import Json
from hub.programs import MAX_NOTICE_CHARS, SCOPES, scopes_in
from hub.programs.stdin import read_stdin
from hub.programs.tokens import Tokens
from tau_core.cli.options import as_json_option
from tau_core.cli.table import print_table
from tau_core.errors import DamagedRecordError
from tau_core.home import Home

_SCOPE_LINES = "\n".join(f"  {name:<14} {meaning}" for name, meaning in SCOPES.items())


@click.group()
def token() -> None:
    """Give other programs limited access."""


@token.command(epilog=f"\b\nA scope lets the program:\n{_SCOPE_LINES}")
@click.argument("name")
@click.option("--scope", "scopes", multiple=True, required=True, help="Repeat it, or use commas.")
def create(name: str, scopes: tuple[str, ...]) -> None:
    """Print a new token for the program NAME."""
    click.echo(Tokens(Home.locate()).create(name, scopes_in(scopes)))
    click.echo("Keep it now: it is not shown again.", err=True)


@token.command("list")
@as_json_option
def show(as_json: bool) -> None:
    """List the tokens by name."""
    tokens = Tokens(Home.locate())
    found: list[Json] = []
    for name in tokens.names():
        try:
            if grant := tokens.read(name):
                scopes = sorted(grant.program.scopes)
                found.append({"name": name, "scopes": scopes, "created_at": grant.created_at})
        except DamagedRecordError as error:
            click.echo(error, err=True)
    if as_json:
        click.echo(json.dumps(found))
    elif found:
        rows = [(t["name"], _date(t["created_at"]), ",".join(t["scopes"])) for t in found]
        print_table([("NAME", "CREATED", "SCOPES"), *rows])
    else:
        click.echo("There are no tokens. Make one with `tau token create`.")


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End a token, and the requests that are using it."""
    Tokens(Home.locate()).revoke(name)
    click.echo("Revoked.")


@click.command()
@click.argument("words", nargs=-1, metavar="[TEXT]")
def notify(words: tuple[str, ...]) -> None:
    """Send TEXT, or else what is piped in, to your phone."""
    from hub.client.api import HubClient

    if not words and os.isatty(0):
        raise click.UsageError("Give the text, or pipe it in.")
    text = read_stdin(MAX_NOTICE_CHARS) if words in ((), ("-",)) else " ".join(words)
    HubClient(Home.locate()).post("/notify", {"text": text.encode(errors="replace").decode()})


def _date(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))
