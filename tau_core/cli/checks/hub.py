"""Checks of the hub from outside: its lock file, ``GET /status``, and its way to the network."""

import asyncio
import os
import socket
from collections.abc import Iterator
from typing import Any

import aiohttp

from tau_core.cli.checks.finding import Finding, Status
from tau_core.components import own_version
from tau_core.config import Config
from tau_core.errors import ConfigError, describe
from tau_core.home import Home
from tau_core.http import open_client, proxy_for
from tau_core.macos import launchd_obstacles
from tau_core.presence import running_hub
from tau_core.tls import tls_context
from tau_core.unit import NO_LINGER, linger_remedy, lingers, unit_file

STATUS_LIMIT_S = 1

_RESTART = "run `tau hub restart`."
_VERDICTS: dict[str, tuple[Status, str | None]] = {
    "running": ("ok", None),
    "failed": ("failure", f"Mend the cause, and {_RESTART}"),
    "not_configured": ("note", "If you want it, set it up, and run `tau hub reload`."),
}
_IN_BETWEEN: tuple[Status, str] = ("warning", "The hub keeps trying. If it lasts, mend the cause.")
_BAD_EXTENSION: tuple[Status, str] = (
    "failure",
    "Send /reload in a chat, which names the line. Mend or remove the file, and send it again.",
)


def check_hub(home: Home, port: int | None) -> Iterator[Finding]:
    """``port`` is the one in the settings, if they could be read."""
    if unit_file(home).exists() and not lingers():
        yield Finding("hub", "warning", NO_LINGER, linger_remedy())
    try:
        record = running_hub(home)
    except OSError as error:
        yield Finding("hub", "failure", describe(error), "Correct the file's owner and mode.")
        return
    if record is None:
        fix = "Start it with `tau hub start`, or keep it running with `tau hub install`."
        yield Finding("hub", "note", "The hub is not running.", fix)
        yield from _check_port(port or 0)
    elif not record.port:
        message = f"The hub (pid {record.pid}) is not listening yet."
        yield Finding("hub", "warning", message, "Run `tau doctor` again in a moment.")
    else:
        yield from _check_status(record.pid, f"http://127.0.0.1:{record.port}")


def _check_port(port: int) -> Iterator[Finding]:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        message = f"A hub could not listen on port {port}: {os.strerror(error.errno or 0)}."
        fix = "Stop the program that holds it, or set another [hub] control_port in tau.toml."
        yield Finding("hub", "warning", message, fix)


def _check_status(pid: int, url: str) -> Iterator[Finding]:
    try:
        status = asyncio.run(_get_status(url))
    except (TimeoutError, aiohttp.ClientError, ValueError) as error:
        late = isinstance(error, TimeoutError)
        cause = f"no answer within {STATUS_LIMIT_S} s" if late else describe(error)
        message = f"The hub (pid {pid}) runs, but {url}/status gave {cause}."
        yield Finding("hub", "failure", message, f"If it stays so, {_RESTART}")
        return
    yield Finding("hub", "ok", f"Version {status['version']} runs as pid {pid}, at {url}.")
    if status["version"] != own_version():
        message = f"Version {own_version()} is installed, but the hub still runs the other."
        yield Finding("hub", "warning", message, "Run `tau hub restart`.")
    if fault := status["storage_fault"]:
        fix = "Free some disk space, or correct the data folder's owner and mode."
        yield Finding("hub", "failure", f"The hub cannot store: {fault}", fix)
    if crash := status["last_crash"]:
        message = f"An earlier hub (pid {crash['pid']}) did not stop cleanly."
        yield Finding("hub", "note", message, "The log in the data folder may say why.")
    for name, service in status["services"].items():
        verdict, advice = _VERDICTS.get(service["state"], _IN_BETWEEN)
        if (name, service["state"]) == ("extensions", "degraded"):  # the reason names the files
            verdict, advice = _BAD_EXTENSION
        state = ": ".join(filter(None, [service["state"].replace("_", " "), service["reason"]]))
        yield Finding(f"hub service {name}", verdict, state, advice)


async def _get_status(url: str) -> Any:
    async with (
        asyncio.timeout(STATUS_LIMIT_S),
        open_client(url, {}) as client,
        client.get(f"{url}/status", allow_redirects=False, raise_for_status=True) as response,
    ):
        return await response.json()


def check_network(config: Config) -> Iterator[Finding]:
    try:
        tls_context(config.env)
        for scheme in ("http", "https"):
            proxy_for(f"{scheme}://example.org", config.env)
    except ConfigError as error:
        fix = f"Correct it in {config.home.env_file}, or in your shell."
        yield Finding("network", "failure", str(error), fix)
    for obstacle, remedy in launchd_obstacles(config):
        yield Finding("macOS", "warning", obstacle, remedy)
