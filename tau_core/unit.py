"""How other programs start tau, a home's systemd unit, and whether it outlives a logout."""

import getpass
import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tau_core.home import Home

NO_LINGER = "Linger is off, so the hub stops when you log out and does not start at boot."
ANSWERS_WITHIN_S = 5


def tau_command(*arguments: str) -> list[str]:
    """It needs no ``PATH`` and is no wrapper: a manager listens only to the process it started."""
    return [sys.executable, "-P", "-m", "tau_core", *arguments]


def service_name(home: Home) -> str:
    """Each home has its own."""
    root = home.root.resolve()
    if root == Path("~/.tau").expanduser().resolve():
        return "tau-hub"
    return f"tau-hub-{hashlib.sha256(os.fsencode(root)).hexdigest()[:8]}"


def settings_folder() -> Path:
    """The XDG specification has a relative path ignored."""
    folder = Path(os.environ.get("XDG_CONFIG_HOME", "")).expanduser()
    return folder if folder.is_absolute() else Path.home() / ".config"


def unit_file(home: Home) -> Path:
    return settings_folder() / "systemd" / "user" / f"{service_name(home)}.service"


def lingers() -> bool:
    question = ["loginctl", "show-user", str(os.getuid()), "--property=Linger"]
    with suppress(OSError, subprocess.TimeoutExpired):
        answer = subprocess.run(question, capture_output=True, timeout=ANSWERS_WITHIN_S)
        return answer.stdout.strip() == b"Linger=yes"
    return False


def linger_remedy() -> str:
    return f"Run `sudo loginctl enable-linger {getpass.getuser()}`."
