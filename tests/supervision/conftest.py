import contextlib
import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

from hub.supervision import managers
from tau_core.home import Home
from tau_core.presence import running_hub

STAND_IN = Path(__file__).with_name("stand_in.py")


class Machine:
    """A user's folder and service managers of the test's own."""

    def __init__(self, folder, home):
        self.folder = folder
        self.home = Home(home)

    @property
    def calls(self):
        file = self.folder / "calls"
        return file.read_text().splitlines() if file.exists() else []

    @property
    def hub(self):
        return running_hub(self.home)

    @property
    def job_file(self):
        return managers.manager_for(self.home).file

    def arrange(self, *facts):
        for fact in facts:
            (self.folder / fact).touch()


@pytest.fixture(autouse=True)
def machine(tmp_path, home, monkeypatch):
    folder = tmp_path / "machine"
    folder.mkdir()
    for program in ("systemctl", "loginctl", "launchctl"):
        command = shlex.join([sys.executable, "-IS", str(STAND_IN), str(folder), program])
        (folder / program).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CONFIG_HOME", "NOTIFY_SOCKET", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(managers, "NATIVE", managers.Systemd)
    machine = Machine(folder, home)
    yield machine
    if machine.hub:
        with contextlib.suppress(ProcessLookupError):
            os.kill(machine.hub.pid, signal.SIGKILL)


@pytest.fixture
def launchd(machine, monkeypatch):
    monkeypatch.setattr(managers, "NATIVE", managers.Launchd)
