"""The variables that a command gets: a short list, since a secret can have any name."""

import os
from collections.abc import Iterable

from tau_core.secrets import child_environment

# These say who and where the user is. None of them leads a program to code or settings.
LOCALE = (
    "USER",
    "LOGNAME",
    "TZ",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "LC_MESSAGES",
    "LC_TIME",
)
HARMLESS = (
    *LOCALE,
    *("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
)
OWN_HUB = ("TAU_HOME", "TAU_PROFILE")  # or a `tau` command would act on another home


def search_path() -> list[str]:
    """The hub's ``PATH`` without relative entries, which would lead into the workspace."""
    return [entry for entry in os.get_exec_path() if entry.startswith("/")]


def environment(folders: Iterable[str], also: Iterable[str] = ()) -> dict[str, str]:
    """``folders`` become ``PATH``. A known secret stays out even if ``also`` names it."""
    wanted = {*HARMLESS, *OWN_HUB, *also}
    safe = {name: value for name, value in child_environment().items() if name in wanted}
    # An empty PATH would mean the current folder.
    return safe | {"PATH": os.pathsep.join(folders) or os.devnull, "TERM": "dumb"}
