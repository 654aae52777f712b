"""``tau hub`` and ``tau why``."""

import contextlib
import gc
import json
import os
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

import click

from hub.supervision import units
from hub.supervision.last_start import read_last_start
from hub.supervision.managers import manager_for
from hub.wording.reports import format_status, format_story
from tau_core.cli.options import as_json_option
from tau_core.components import own_version
from tau_core.errors import TauError
from tau_core.home import Home
from tau_core.language import use_language
from tau_core.presence import running_hub
from tau_core.secrets import scrub

STATUS_WITHIN_S = 2

Action = Callable[[Home], str | Iterator[str]]


@click.group()
def hub() -> None:
    """Run the hub, keep it running as a service, and see how it is doing."""


@hub.command()
@click.option("--temporary", is_flag=True, hidden=True)  # as `tau chat` starts it
@click.option("--under", type=click.Choice(["systemd", "launchd", "nobody"]), hidden=True)
def run(temporary: bool, under: str | None) -> None:
    """Run the hub in the foreground."""
    gc.disable()  # importing makes many objects and no garbage; the daemon turns it on again
    # aiohttp's lists of signal handlers, when compiled, load the C++ runtime: 1.5 MiB for good.
    os.environ["FROZENLIST_NO_EXTENSIONS"] = "1"
    from hub.daemon import Daemon

    del os.environ["FROZENLIST_NO_EXTENSIONS"]
    Daemon(temporary, under).serve()


@hub.command()
@as_json_option
def status(as_json: bool) -> None:
    """Show how the hub is doing. Exits with 1 if it is down."""
    from hub.client.api import HubClient, HubDown

    home = Home.locate()
    about = _whereabouts(home)
    try:
        client = HubClient(home, STATUS_WITHIN_S)
        about |= {"running": True, "pid": client.record.pid, "port": client.record.port}
        about |= client.get("/status")
    except HubDown as error:
        about |= {"running": False, "reason": str(error)}
    if as_json:
        click.echo(json.dumps(about))
    elif about["running"]:
        click.echo(f"The hub is running (pid {about['pid']}, port {about['port']}).")
        click.echo(format_status(about, _local_time))
        if about["version"] != own_version():
            click.echo(f"Version {own_version()} is installed. To run it: `tau hub restart`.")
    elif about["error"]:
        click.echo(f"The hub is not running. It ended with this error:\n{about['error']}")
        click.echo("Mend that, and run `tau hub start`.")
    elif about["pid"]:
        click.echo(about["reason"])
    else:
        click.echo("The hub is not running. Start it with `tau hub start`.")
    if about["installed"] and not as_json:
        click.echo(f"It is installed as a {about['manager']} service.")
    if not about["running"]:
        raise SystemExit(1)


def _add_action(name: str, description: str) -> None:
    @hub.command(name, help=description)
    @as_json_option
    def act(as_json: bool) -> None:
        from hub.supervision import control, installing

        module = installing if name in ("install", "uninstall") else control
        _report(getattr(module, name), as_json)


for _name, _description in {
    "start": "Start the hub in the background, through the service manager if it is installed.",
    "stop": "Stop the hub. What it has accepted is taken up at its next start.",
    "restart": "Stop the hub and start it again.",
    "reload": "Put tau.toml and .env in force, unless one of them is broken.",
    "install": "Start the hub now, at every login and after a crash, with systemd or launchd.",
    "uninstall": "Stop the service and remove it. The home stays as it is.",
}.items():
    _add_action(_name, _description)


@hub.command()
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines.")
@click.option("-n", "--lines", type=click.IntRange(0, 10**6), default=50, help="How many (50).")
def logs(follow: bool, lines: int) -> None:
    """Print the end of the hub's log."""
    from hub.supervision.logs import format_record, log_file, read_log

    home = Home.locate()
    if not log_file(home).exists():
        click.echo(f"No hub has written {log_file(home)} yet.", err=True)
    with contextlib.suppress(KeyboardInterrupt):
        for line in read_log(home, lines, follow):
            click.echo(format_record(line))


@hub.command("systemd-unit")
def systemd_unit() -> None:
    """Print the unit that `install` writes on Linux."""
    click.echo(units.systemd_unit(Home.locate()), nl=False)


@hub.command("launchd-plist")
def launchd_plist() -> None:
    """Print the agent that `install` writes on macOS."""
    click.echo(units.launchd_plist(Home.locate()), nl=False)


@click.command()
@click.argument("message_id", metavar="[ID]", default="last")
@as_json_option
def why(message_id: str, as_json: bool) -> None:
    """Show what became of a message, by default the newest."""
    from hub.client.api import HubClient

    client = HubClient(Home.locate())
    use_language(client.get("/status")["language"])  # which the trail is written in
    story = client.get(f"/messages/{quote(message_id, safe='')}")
    local_time = partial(_local_time, zone=story["timezone"])
    click.echo(json.dumps(story) if as_json else format_story(story, local_time))


def _local_time(timestamp: float, zone: str | None = None) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC).astimezone(ZoneInfo(zone) if zone else None)


def _whereabouts(home: Home) -> dict[str, Any]:
    record, latest, manager = running_hub(home), read_last_start(home), manager_for(home)
    return {
        "running": record is not None,
        "pid": record and record.pid,
        "installed": manager.is_installed,
        "manager": manager.name,
        "error": latest.error if latest and not record else None,
    }


def _report(action: Action, as_json: bool) -> None:
    home, said = Home.locate(), list[str]()
    say = said.append if as_json else click.echo
    failure = {}
    try:
        outcome = action(home)
        for line in [outcome] if isinstance(outcome, str) else outcome:
            say(line)
    except TauError as error:
        if not as_json:
            raise
        failure = {"error": scrub(str(error))}
    if as_json:
        click.echo(json.dumps({"ok": not failure, "messages": said} | _whereabouts(home) | failure))
        raise SystemExit(1 if failure else 0)
