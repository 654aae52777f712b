"""Start, stop, restart and reload the hub from outside. Each function says what it has done."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hub.client.api import HubClient, HubDown
from hub.supervision.last_start import read_last_start
from hub.supervision.logs import open_stray_file
from hub.supervision.managers import Manager, ManagerError, manager_for
from tau_core.errors import StorageError, TauError
from tau_core.home import Home
from tau_core.presence import running_hub
from tau_core.unit import tau_command

UP_WITHIN_S = 30
STOP_WITHIN_S = 5
ANSWERS_WITHIN_S = 2
POLL_S = 0.01


def start(home: Home) -> str:
    if (record := running_hub(home)) and not record.temporary:
        return f"The hub is already running (pid {record.pid})."
    manager = manager_for(home)
    with coming_up(home):
        if manager.is_installed:
            manager.restart()
        else:
            _detach(home)
    return f"Started the hub{_pid(home)}."


def stop(home: Home) -> str:
    record, manager = running_hub(home), manager_for(home)
    if manager.is_installed and not is_inside_hub(home):
        with suppress(ManagerError):  # a signal does it too, unless the hub is between crashes
            manager.stop()
    end_process(home)
    return f"Stopped the hub (pid {record.pid})." if record else "The hub is not running."


def restart(home: Home) -> str:
    """A hub that runs is not given up for a broken ``tau.toml``."""
    record, manager = running_hub(home), manager_for(home)
    if record is None or record.temporary:
        return start(home)
    if is_managed(manager):
        from tau_core.config.checking import load_checked

        load_checked(home)
        with coming_up(home):
            manager.restart()
    else:
        try:
            HubClient(home, ANSWERS_WITHIN_S).get("/health")
        except HubDown:
            end_process(home)
            return start(home)
        return reload(home)  # which keeps it in its terminal, and works from inside it
    return f"Restarted the hub{_pid(home)}."


def reload(home: Home) -> str:
    client = HubClient(home)
    if is_inside_hub(home):  # the hub waits for the tool that runs this
        client.post("/reload")
        return "The hub is about to reload."
    with coming_up(home):
        client.post("/reload")
    return f"The hub has reloaded{_pid(home)}."


def end_process(home: Home) -> None:
    if record := running_hub(home):
        with suppress(ProcessLookupError):
            os.kill(record.pid, signal.SIGTERM)  # a signal also reaches a hub whose API is stuck
        deadline = time.monotonic() + STOP_WITHIN_S
        while (holder := running_hub(home)) and holder.pid == record.pid:
            if time.monotonic() > deadline:
                raise TauError(f"The hub has not stopped. End it with `kill -9 {record.pid}`.")
            time.sleep(POLL_S)


@contextmanager
def coming_up(home: Home) -> Iterator[None]:
    """Wait for the start that the block sets off, and raise its error if it fails."""
    earlier = read_last_start(home)
    yield
    deadline = time.monotonic() + UP_WITHIN_S
    while time.monotonic() < deadline:
        if (latest := read_last_start(home)) and latest != earlier:
            if not latest.error:
                with suppress(HubDown):
                    HubClient(home, ANSWERS_WITHIN_S).get("/health")
                    return
            elif not (holder := running_hub(home)) or holder.pid != latest.pid:  # it has gone
                raise TauError(f"The hub did not start. {latest.error}")
        time.sleep(POLL_S)
    raise TauError(f"The hub has not come up within {UP_WITHIN_S} s. See `tau hub logs`.")


def is_managed(manager: Manager) -> bool:
    """Whether the hub that runs is the manager's."""
    record, latest = running_hub(manager.home), read_last_start(manager.home)
    if not (record and latest and manager.is_installed):
        return False
    return (latest.pid, latest.under) == (record.pid, manager.name)


def is_inside_hub(home: Home) -> bool:
    """Whether the hub has started this process, as it does for a command from a chat."""
    if not (record := running_hub(home)):
        return False
    try:
        listing = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid="], text=True)
    except (OSError, subprocess.CalledProcessError):
        return False
    parents = {int(pid): int(parent) for pid, parent in map(str.split, listing.splitlines())}
    ancestor = os.getppid()
    while ancestor and ancestor != record.pid:
        ancestor = parents.pop(ancestor, 0)
    return bool(ancestor)


def _detach(home: Home) -> None:
    try:
        with open_stray_file(home) as stray:
            subprocess.Popen(
                tau_command("hub", "run", "--under", "nobody"),
                env=os.environ | {"TAU_HOME": str(home.root)},
                cwd=home.root,
                stdin=subprocess.DEVNULL,
                stdout=stray,
                stderr=stray,
                start_new_session=True,
            )
    except OSError as error:
        raise StorageError(f"Cannot use {error.filename}: {error.strerror}.") from None


def _pid(home: Home) -> str:
    record = running_hub(home)
    return f" (pid {record.pid})" if record else ""
