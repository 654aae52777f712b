"""The sandbox's self-test."""

import asyncio

from tau_core.cli.checks.finding import Finding
from tau_core.config import Config
from tau_core.errors import ConfigError
from tau_core.sandbox.self_test import NoSandbox, proven_backend
from tau_core.tools.shell_settings import shell_settings


def check_sandbox(config: Config) -> Finding:
    try:
        if not shell_settings(config).sandbox:
            message = "Switched off, so every command asks."
            return Finding("sandbox", "note", message, "See sandbox under [component.shell].")
        backend = asyncio.run(proven_backend(config.home))
    except ConfigError as error:
        return Finding("sandbox", "failure", str(error), "Correct that in tau.toml.")
    except NoSandbox as error:
        return Finding("sandbox", "warning", f"Every command asks: {error}.", error.fix)
    walls = "files, processes, sockets and the network outside it are out of reach"
    return Finding("sandbox", "ok", f"{backend.name} passed its self-test: {walls}.")
