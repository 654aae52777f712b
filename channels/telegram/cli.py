"""``tau telegram``."""

import sys
import time

import click

from channels.telegram import NAME, PAIRING_ROUTE
from hub.client.api import HubClient
from tau_core.errors import TauError
from tau_core.home import Home

CHECK_EVERY_S = 0.3


@click.group()
def telegram() -> None:
    """Set up the Telegram bot."""


@telegram.command()
def pair() -> None:
    """Show a one-time code. Whoever sends it to the bot becomes the owner."""
    client = HubClient(Home.locate())
    _wait_for_service(client)
    offer = client.post(PAIRING_ROUTE)
    click.echo(f"Open this link and press Start:\n\n    {offer['link']}\n")
    click.echo(f"Or send this code to @{offer['bot']}:\n\n    {offer['code']}\n")
    minutes = offer["expires_in_s"] // 60
    click.echo(f"It works once, within {minutes} minutes. Whoever sends it becomes the owner.")
    if sys.stdout.isatty():
        click.echo("Waiting…")
        click.echo(f"Paired with {_wait_for_owner(client)}.")


def _wait_for_service(client: HubClient) -> None:
    while True:
        status = client.get("/status")
        service = status["services"].get(NAME)
        if status["temporary"]:
            raise TauError("The hub that `tau chat` started has no Telegram. Run `tau hub start`.")
        if service is None:
            raise TauError(f"Telegram is switched off. Add '{NAME}' to [components.hub] services.")
        if service["state"] in ("running", "degraded"):
            return
        if service["state"] != "starting":
            raise TauError(
                f"Telegram is not running. {service['reason']} Then run `tau hub reload`."
            )
        time.sleep(CHECK_EVERY_S)


def _wait_for_owner(client: HubClient) -> str:
    while (pairing := client.get(PAIRING_ROUTE))["open"]:
        time.sleep(CHECK_EVERY_S)
    if not pairing["paired_with"]:
        raise TauError("The code is no longer valid. Run `tau telegram pair` for a new one.")
    return "".join(filter(str.isprintable, pairing["paired_with"]))
