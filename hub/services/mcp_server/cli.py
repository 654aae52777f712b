"""``tau mcp`` without a subcommand, and ``tau mcp config``."""

import contextlib
import json
import os
import sys
from collections.abc import Sequence

import click

from hub.channel import Json
from hub.programs import SCOPES, scopes_in
from hub.services.mcp_server import NAME, ROUTE, TOKEN_VARIABLE, USUAL_SCOPES
from tau_core.errors import TauError
from tau_core.home import Home, read_text
from tau_core.presence import running_hub
from tau_core.unit import tau_command


def serve_stdio() -> None:
    from hub.client.services import wait_for_service
    from hub.services.mcp_server.bridge import Bridge

    home = Home.locate()
    wait_for_service(home, NAME, "The MCP server")
    # An empty variable is a mistake, which must not give a program the owner's reach.
    token = os.environ.get(TOKEN_VARIABLE, read_text(home.data / "control.token")).strip()
    if not (token and token.isascii() and token.isprintable()):
        raise TauError(f"{TOKEN_VARIABLE} holds no token. `tau mcp config` makes one.")
    # The owner's token is only lent: their memory and conversations need one that says so.
    scopes = SCOPES if TOKEN_VARIABLE in os.environ else USUAL_SCOPES
    if sys.stdin.isatty():
        click.echo("Speaking MCP on stdio; Ctrl+D ends it. See `tau mcp --help`.", err=True)
    with contextlib.closing(Bridge(home, token, scopes, sys.stdout.buffer)) as bridge:
        bridge.serve(sys.stdin.buffer)


@click.command()
@click.argument("name", required=False)
@click.option(
    "--scope",
    "scopes",
    multiple=True,
    default=USUAL_SCOPES,
    help=f"Some of {', '.join(SCOPES)}. The default is {','.join(USUAL_SCOPES)}.",
)
@click.option("--http", "over_http", is_flag=True, help="For a client that connects by URL.")
def config(name: str | None, scopes: Sequence[str], over_http: bool) -> None:
    """Print the settings for a client, with a new token under NAME."""
    from hub.programs.tokens import Tokens

    home = Home.locate()
    tokens = Tokens(home)
    url = f"http://127.0.0.1:{_port(home)}{ROUTE}" if over_http else ""
    name, scopes = name or _unused(tokens.names()), scopes_in(scopes)
    token = tokens.create(name, scopes)
    entry: Json = {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {token}"}}
    if not over_http:  # a desktop app has neither the shell's PATH nor its variables
        env = {"TAU_HOME": str(home.root), TOKEN_VARIABLE: token}
        program, *arguments = tau_command("mcp")
        entry = {"command": program, "args": arguments, "env": env}
    click.echo(json.dumps({"mcpServers": {"tau": entry}}, indent=2))
    click.echo(
        f"The token is not shown again. Its scopes: {', '.join(scopes)}. "
        f"`tau token revoke {name}` ends it.",
        err=True,
    )


def _unused(names: Sequence[str]) -> str:
    candidates = ["desktop", *(f"desktop-{n}" for n in range(2, len(names) + 2))]
    return next(name for name in candidates if name not in names)


def _port(home: Home) -> int:
    from tau_core.config import Config

    hub = running_hub(home)
    port = hub.port if hub and not hub.temporary else Config.load(home).hub.control_port
    if not port:
        raise TauError("The hub has no fixed port. Start it first, or set [hub] control_port.")
    return port
