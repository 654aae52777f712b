"""What the menu's commands do. Each blocks, and returns what the owner should be told, if any."""

import os
import subprocess
import tempfile

from hub.channel import ONCE
from hub.client.api import HubClient
from menubar import login
from tau_core.errors import TauError
from tau_core.home import Home
from tau_core.presence import running_hub
from tau_core.unit import tau_command

ENDS_WITHIN_S = 120
LOG_RECORDS = 500


def answer(home: Home, approval_id: str, approve: bool, scope: str = ONCE) -> None:
    body = {"approve": approve, "scope": scope, "channel": "menubar"}
    HubClient(home).post(f"/approvals/{approval_id}", body)


def control_hub(home: Home, verb: str) -> None:
    _run_tau(home, "hub", verb)


def open_chat(home: Home) -> None:
    _run_tau(home, "open")


def read_logs(home: Home) -> str:
    return _run_tau(home, "hub", "logs", "-n", str(LOG_RECORDS))


def start_at_login(home: Home) -> str:
    said = _run_tau(home, "hub", "install")
    login.add_entry(home)
    return _warnings_in(said)


def stop_starting_at_login(home: Home) -> str:
    """This is about the next login, so a hub that runs now is started again."""
    record = running_hub(home)
    said = _run_tau(home, "hub", "uninstall")
    if record and not record.temporary:
        control_hub(home, "start")
    login.remove_entry(home)
    return _warnings_in(said)


def _warnings_in(said: str) -> str:
    return "\n\n".join(line for line in said.splitlines() if line.startswith("Warning: "))


def _run_tau(home: Home, *arguments: str) -> str:
    spelt = f"`tau {' '.join(arguments)}`"
    with tempfile.TemporaryFile() as output:  # a browser that it starts would hold a pipe open
        try:
            status = subprocess.call(
                tau_command(*arguments),
                env=os.environ | {"TAU_HOME": str(home.root)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=ENDS_WITHIN_S,
                start_new_session=True,  # Ctrl+C in TauBar's terminal must not close the browser
            )
        except subprocess.TimeoutExpired:
            raise TauError(f"{spelt} did not end within {ENDS_WITHIN_S} s.") from None
        output.seek(0)
        said = output.read().decode(errors="replace").strip()
    if status:
        raise TauError(said.removeprefix("Error: ") or f"{spelt} ended with status {status}.")
    return said
