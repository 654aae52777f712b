"""The hub's side of supervision: it says when it is ready, and shows that it is not hung."""

import asyncio
import faulthandler
import os
import signal
import socket
import time
from contextlib import suppress
from typing import IO

from hub.supervision.logs import open_stray_file, take_stray_output
from hub.supervision.units import HUNG_AFTER_S, PERMANENT_ERROR
from tau_core.errors import StorageError, TauError
from tau_core.home import Home
from tau_core.logs import get_logger

BEATS_IN_LIMIT = 4

log = get_logger(__name__)


class Supervisor:
    def __init__(self, under: str | None) -> None:
        self.under = under
        self._variables = _take_variables(under)
        microseconds = self._variables.get("WATCHDOG_USEC", "")
        self._limit_s = int(microseconds or 0) / 1e6 or HUNG_AFTER_S
        self._is_watched = bool(under or microseconds)
        self._is_stopping = False
        self._stray: IO[bytes] | None = None

    @property
    def shows_console(self) -> bool:
        """Whether a terminal or systemd's journal takes standard error."""
        return self.under in (None, "systemd")

    def exit_status(self, error: TauError) -> int:
        """One at which the manager tries again only if the error may pass by itself."""
        if isinstance(error, StorageError):
            return 1
        return {"systemd": PERMANENT_ERROR, "launchd": 0}.get(self.under or "", 1)

    def trace_hangs(self, home: Home) -> None:
        """The handlers are C code, so they run even while another thread holds the GIL."""
        if self.under:
            self._stray = open_stray_file(home)
            faulthandler.enable(self._stray)
            faulthandler.register(signal.SIGALRM, self._stray, chain=True)
        self._put_off_alarm()

    async def beat_forever(self) -> None:
        while self._is_watched:
            self._put_off_alarm()
            self.notify("WATCHDOG=1")
            if self._stray and (output := take_stray_output(self._stray)):
                log.warning(f"Output outside the log, such as a hub's last traceback:\n{output}")
            await asyncio.sleep(self._limit_s / BEATS_IN_LIMIT)

    def kill_in(self, seconds: int) -> None:
        self._is_stopping = True
        signal.alarm(seconds)

    def hand_over(self) -> dict[str, str]:
        """The variables for the program that replaces this one. An alarm would outlive it too."""
        signal.alarm(HUNG_AFTER_S if self.under == "launchd" else 0)
        return self._variables

    def notify(self, state: str) -> None:
        if state == "RELOADING=1":  # by this, systemd 253 and later tell one reload from the next
            state += f"\nMONOTONIC_USEC={time.monotonic_ns() // 1000}"
        if address := self._variables.get("NOTIFY_SOCKET"):
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                abstract = address.startswith("@")
                link.setblocking(False)
                link.sendto(state.encode(), f"\0{address[1:]}" if abstract else address)

    def _put_off_alarm(self) -> None:
        """launchd has no watchdog, so the kernel's alarm ends a hub that stops putting it off.

        The alarm runs on the event loop's own clock, which stands still while the machine sleeps.
        """
        if self.under == "launchd" and not self._is_stopping:
            signal.setitimer(signal.ITIMER_REAL, self._limit_s)


def _take_variables(under: str | None) -> dict[str, str]:
    """Out of the environment, so that no child process speaks for the hub.

    Those that were meant for a service that started this process are dropped.
    """
    address, limit, pid = (
        os.environ.pop(name, "") for name in ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")
    )
    if under == "nobody" or pid not in ("", str(os.getpid())):
        return {}
    variables = {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": limit if limit.isdecimal() else ""}
    return {name: value for name, value in variables.items() if value}
