"""Have the desktop start TauBar at login: a LaunchAgent on macOS, else an XDG autostart file."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

from hub.supervision import units
from hub.supervision.managers import manager_for
from tau_core.home import Home
from tau_core.unit import service_name, settings_folder, tau_command

TRIES_AT_LOGIN = 20  # the panel may come up after TauBar
IS_MAC = sys.platform == "darwin"


class Login(NamedTuple):
    """What starts at login."""

    hub: bool
    taubar: bool


def read_login(home: Home) -> Login:
    return Login(manager_for(home).is_installed, entry_file(home).exists())


def entry_file(home: Home) -> Path:
    name = service_name(home).replace("hub", "menubar")
    return units.agent_file(name) if IS_MAC else settings_folder() / "autostart" / f"{name}.desktop"


def add_entry(home: Home) -> None:
    """The desktop reads it at the next login, so no second TauBar starts now."""
    file, command = entry_file(home), tau_command("menubar", "--tries", str(TRIES_AT_LOGIN))
    if IS_MAC:
        keys = {"LimitLoadToSessionType": "Aqua", "ProcessType": "Interactive"}
        units.save(file, units.launch_agent(home, file.stem, command, **keys))
    else:
        units.save(file, _autostart(command, units.environment(home)))


def remove_entry(home: Home) -> None:
    units.delete(entry_file(home))


def _autostart(command: list[str], variables: dict[str, str]) -> str:
    if "=" in command[0]:  # env would take it for one more variable
        command = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
    words = [*(f"{name}={value}" for name, value in variables.items()), *command]
    return f"""\
[Desktop Entry]
Type=Application
Name=TauBar
Comment=tau in the system tray
Exec=env {" ".join(map(_quote, words))}
Terminal=false
"""


def _quote(word: str) -> str:
    """Three readers in turn: the file's own escapes, the field codes and the command's quoting."""
    quoted = re.sub(r'["`$\\]', r"\\\g<0>", word)
    return '"' + quoted.replace("%", "%%").replace("\\", "\\\\") + '"'
