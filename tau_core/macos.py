"""What macOS keeps from a job of launchd's, though the same program works in a terminal."""

import platform
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from tau_core.config import Config
from tau_core.errors import ConfigError
from tau_core.home import read_text
from tau_core.hosts import is_private_url
from tau_core.http import is_loopback, proxy_variable
from tau_core.installation import CHECKOUT

GUARDS_THE_LAN_SINCE = 15

_GUARDED = ("Documents", "Desktop", "Downloads", "Library/Mobile Documents", "Library/CloudStorage")
_URL = re.compile(r"""\w+://[^\s"',/]+""")


def launchd_obstacles(config: Config) -> Iterator[tuple[str, str]]:
    """Each with its remedy. On other systems there is none."""
    if not (release := platform.mac_ver()[0]):
        return
    python = Path(sys.executable).resolve()
    if folders := _guarded_folders(CHECKOUT, Path(sys.prefix), config.home.root):
        yield (
            f"Under launchd, the hub may be unable to read its files in {', '.join(folders)}.",
            f"Move them to a folder such as ~/tau and install again, or add {python} under "
            "System Settings > Privacy & Security > Full Disk Access.",
        )
    if int(release.partition(".")[0]) >= GUARDS_THE_LAN_SINCE and (hosts := _lan_hosts(config)):
        yield (
            f"Under launchd, macOS may refuse {', '.join(hosts)} with 'No route to host'.",
            "Allow Python under System Settings > Privacy & Security > Local Network. If it is "
            "not listed, run `tau hub uninstall`, and `tau hub start` in Terminal.",
        )


def _guarded_folders(*paths: Path) -> list[str]:
    """In lower case, since the Mac's file system ignores it."""
    places = [Path(str(path.resolve()).lower()) for path in paths]
    return [
        f"~/{name}"
        for name in _GUARDED
        for folder in [str(Path.home().resolve() / name).lower()]
        if any(place.is_relative_to(folder) for place in places)
    ]


def _lan_hosts(config: Config) -> list[str]:
    proxies = (proxy_variable(scheme, config.env) for scheme in ("http", "https", "all"))
    named = filter(None, [config.env.get("OLLAMA_HOST"), *proxies])
    texts = [str(config.component_tables)]
    with suppress(ConfigError):  # its own service reports that
        texts.append(read_text(config.home / "mcp.json"))
    urls = [
        *(role.base_url or "" for role in config.models.roles.values()),
        *(value if "://" in value else f"http://{value}" for value in named),
        *_URL.findall(" ".join(texts)),
    ]
    hosts = {urlsplit(url).hostname or "" for url in urls if is_private_url(url)}
    return sorted(host for host in hosts - {"0.0.0.0"} if not is_loopback(host))
