"""systemd's and launchd's own commands, behind one interface."""

import os
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from hub.supervision import units
from hub.supervision.logs import open_stray_file
from tau_core.errors import TauError
from tau_core.home import Home
from tau_core.unit import NO_LINGER, linger_remedy, lingers, service_name, unit_file

ANSWERS_WITHIN_S = 30
BOOTSTRAP_WAITS_S = (0.1, 0.2, 0.5, 1, 2, 4, 4)  # together, longer than a job may take to stop
STILL_UNLOADING = (5, 37)  # launchctl's "Input/output error" and "Operation already in progress"
NO_DESKTOP = (112, 125)  # "Could not find domain" and "Domain does not support specified action"


class ManagerError(TauError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status  # None if the command gave no answer


class Manager(ABC):
    name: str
    home: Home
    file: Path

    @property
    def is_installed(self) -> bool:
        return self.file.exists()

    @abstractmethod
    def describe_job(self) -> str:
        """The text of ``file``."""

    @abstractmethod
    def enable(self) -> None:
        """Have ``file`` started at login. A job that runs is left alone."""

    @abstractmethod
    def remove(self) -> None:
        """Undo ``enable``, and delete ``file``."""

    @abstractmethod
    def restart(self) -> None:
        """Start the job, or replace its process. This is safe from inside the job."""

    @abstractmethod
    def stop(self) -> None:
        """Until the next ``restart`` or login, also between two crashes."""

    def warnings(self) -> list[str]:
        """Mend what would keep the hub from running all day, and say what could not be."""
        return []


class Systemd(Manager):
    name = "systemd"

    def __init__(self, home: Home) -> None:
        self.home = home
        self.file = unit_file(home)

    def describe_job(self) -> str:
        return units.systemd_unit(self.home)

    def enable(self) -> None:
        # By its path, as systemd does not look in an XDG_CONFIG_HOME that only the shell has.
        _run("systemctl", "--user", "enable", str(self.file))
        _run("systemctl", "--user", "daemon-reload")

    def remove(self) -> None:
        try:
            self._tell("disable")
        finally:
            units.delete(self.file)
        _run("systemctl", "--user", "daemon-reload")
        with suppress(ManagerError):  # only a unit that has failed is still known
            self._tell("reset-failed")

    def restart(self) -> None:
        self._tell("restart", "--no-block")

    def stop(self) -> None:
        self._tell("stop")

    def warnings(self) -> list[str]:
        if not lingers():
            with suppress(ManagerError):
                _run("loginctl", "--no-ask-password", "enable-linger", str(os.getuid()))
            if not lingers():
                return [f"{NO_LINGER} {linger_remedy()}"]
        return []

    def _tell(self, *command: str) -> None:
        _run("systemctl", "--user", *command, self.file.name)


class Launchd(Manager):
    name = "launchd"

    def __init__(self, home: Home) -> None:
        self.home = home
        label = service_name(home)
        self.file = units.agent_file(label)
        self._domain = f"gui/{os.getuid()}"
        self._job = f"{self._domain}/{label}"

    def describe_job(self) -> str:
        return units.launchd_plist(self.home)

    def enable(self) -> None:
        _launchctl("enable", self._job)

    def remove(self) -> None:
        units.delete(self.file)

    def restart(self) -> None:
        open_stray_file(self.home).close()  # launchd starts no job whose log it cannot open
        if not _succeeds("kickstart", "-k", self._job):  # it is not loaded
            self._bootstrap()

    def stop(self) -> None:
        if _succeeds("print", self._job):  # it is loaded
            with suppress(ManagerError):  # it may say "in progress"; what counts is the outcome
                _launchctl("bootout", self._job)
        deadline = time.monotonic() + units.STOPPED_WITHIN_S + 1
        while _succeeds("print", self._job):  # bootout returns early
            if time.monotonic() > deadline:
                raise ManagerError(f"launchd has not unloaded {self._job}.")
            time.sleep(0.05)

    def _bootstrap(self) -> None:
        for wait_s in (*BOOTSTRAP_WAITS_S, 0):
            try:
                return _launchctl("bootstrap", self._domain, str(self.file))
            except ManagerError as error:
                if error.status not in STILL_UNLOADING:
                    raise
                refusal = error
            time.sleep(wait_s)
        hint = "Allow tau's Python in System Settings, under Login Items, and install again."
        raise ManagerError(f"{refusal} The job may be switched off. {hint}", refusal.status)


NATIVE: type[Systemd | Launchd] = Launchd if sys.platform == "darwin" else Systemd


def manager_for(home: Home) -> Manager:
    return NATIVE(home)


def _succeeds(*arguments: str) -> bool:
    """Whether launchctl does it. No answer at all is still an error."""
    try:
        _launchctl(*arguments)
    except ManagerError as error:
        if error.status is None:
            raise
        return False
    return True


def _launchctl(*arguments: str) -> None:
    try:
        _run("launchctl", *arguments)
    except ManagerError as error:
        if error.status not in NO_DESKTOP:
            raise
        cause = "launchd runs the hub only while you are logged in at the Mac's screen."
        raise ManagerError(f"{error} {cause}", error.status) from None


def _run(*command: str) -> None:
    spelt = " ".join(command)
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=ANSWERS_WITHIN_S,
        )
    except OSError as error:
        raise ManagerError(f"Cannot run {command[0]}: {error.strerror}.") from None
    except subprocess.TimeoutExpired:
        raise ManagerError(f"`{spelt}` gave no answer within {ANSWERS_WITHIN_S} s.") from None
    if done.returncode:
        cause = " ".join(done.stderr.split()) or f"status {done.returncode}"
        raise ManagerError(f"`{spelt}` failed: {cause.rstrip('.')}.", done.returncode)
