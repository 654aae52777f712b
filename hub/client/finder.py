"""Reach the home's hub, starting a temporary one if there is none."""

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Callable

from hub.client.api import HubClient, HubDown
from hub.wording.plain import plain
from tau_core.errors import TauError
from tau_core.home import Home
from tau_core.presence import running_hub
from tau_core.unit import tau_command

REACH_WITHIN_S = 30
POLL_S = 0.005
EXIT_WAIT_S = 1.0  # a hub that takes longer is serving another chat


class TemporaryHub:
    """A hub of our own making. It exits by itself once nobody listens to its events."""

    def __init__(self) -> None:
        self.used = False
        self.had_rival = False
        # Not a pipe: the hub outlives this process if another chat uses it.
        self._errors = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self.process = subprocess.Popen(
            tau_command("hub", "run", "--temporary"),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=self._errors,
            start_new_session=True,
        )

    def check(self) -> None:
        """Raise its own error if it ended for any cause but another hub's being there first."""
        if self.process.poll() and not (self.used or self.had_rival):
            self._errors.seek(0)
            said = self._errors.read().strip()
            cause = said.rpartition("\nError: ")[2].removeprefix("Error: ")
            raise TauError(plain(cause) or f"The hub ended with status {self.process.returncode}.")

    def release(self) -> None:
        if not self.used:
            self.process.terminate()  # or it would wait a good while for its first listener
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(EXIT_WAIT_S)
        self._errors.close()


class HubFinder:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._child: TemporaryHub | None = None
        self.cancelled = False  # may be set from any thread

    def reach(self, attach: Callable[[HubClient], None], grace_s: float = 0) -> None:
        """Call ``attach`` until a hub answers it. Start one if none has shown up in ``grace_s``."""
        began = time.monotonic()
        while not self.cancelled:
            waited_s = time.monotonic() - began
            try:
                client = HubClient(self._home)
                attach(client)
            except HubDown:
                if waited_s > REACH_WITHIN_S:
                    raise
                if waited_s >= grace_s:
                    self._see_to_a_hub()
                time.sleep(POLL_S)
            else:
                if self._child and self._child.process.pid == client.record.pid:
                    self._child.used = True
                else:
                    self.release()
                return

    def release(self) -> None:
        child, self._child = self._child, None
        if child:
            child.release()

    def _see_to_a_hub(self) -> None:
        child = self._child
        if record := running_hub(self._home):
            if child and child.process.pid != record.pid:
                child.had_rival = True
        elif child is None:
            self._child = TemporaryHub()
        elif child.process.poll() is not None:
            child.check()
            self.release()
