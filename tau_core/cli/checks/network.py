"""Checks of what stands between the hub and the servers that it calls."""

from collections.abc import Iterator

from tau_core.cli.checks.finding import Finding
from tau_core.config import Config
from tau_core.errors import ConfigError
from tau_core.http import proxy_for
from tau_core.macos import launchd_obstacles
from tau_core.tls import tls_context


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
