"""Hand the hub to the machine's service manager, and take it back."""

import os
import re
from collections.abc import Iterator

from hub.supervision import control, units
from hub.supervision.managers import Manager, ManagerError, manager_for
from tau_core.config import Config
from tau_core.config.env import read_env_file
from tau_core.errors import TauError
from tau_core.home import Home, read_text
from tau_core.macos import launchd_obstacles
from tau_core.presence import running_hub
from tau_core.secrets import is_secret_name

_STEERS_A_PROVIDER = re.compile(
    r"AWS_(PROFILE|(DEFAULT_)?REGION)|OLLAMA_HOST|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)"
)


def install(home: Home) -> Iterator[str]:
    """Says what it does. A hub that runs is stopped only once the manager has taken the job."""
    config, manager = Config.load(home), manager_for(home)
    job = manager.describe_job()
    is_current = read_text(manager.file) == job and control.is_managed(manager)
    if not is_current:
        _refuse_from_inside(home, "install")
    _register(manager, job)
    if is_current:
        yield f"The hub is already installed and running: {manager.file}"
    else:
        yield f"Installed {manager.file}"
        if (record := running_hub(home)) and not control.is_managed(manager):
            yield f"Stopping the hub that runs outside {manager.name} (pid {record.pid})."
        manager.stop()  # launchd reads the file only when it loads the job
        control.end_process(home)
    obstacles = map(" ".join, launchd_obstacles(config))
    for text in (*manager.warnings(), *obstacles, *_left_in_shell(config)):
        yield f"Warning: {text}"
    if not is_current:
        yield control.start(home)


def uninstall(home: Home) -> Iterator[str]:
    manager = manager_for(home)
    if not manager.is_installed:
        yield "The hub is not installed."
        return
    _refuse_from_inside(home, "uninstall")
    was_running = control.is_managed(manager)
    for step in (manager.stop, manager.remove):
        try:
            step()
        except ManagerError as error:
            yield f"Warning: {error}"
    if was_running:
        control.end_process(home)
        yield "Stopped the hub. `tau hub start` runs it without a service manager."
    yield f"Removed {manager.file}"


def _register(manager: Manager, job: str) -> None:
    was_installed = manager.is_installed
    units.save(manager.file, job)
    try:
        manager.enable()
    except ManagerError as error:
        if was_installed:  # then `tau hub start` would ask the manager too
            raise
        units.delete(manager.file)
        raise TauError(f"{error} `tau hub start` runs the hub without {manager.name}.") from None


def _refuse_from_inside(home: Home, verb: str) -> None:
    if control.is_inside_hub(home):
        raise TauError(f"Run `tau hub {verb}` in a terminal: from inside, it would end halfway.")


def _left_in_shell(config: Config) -> Iterator[str]:
    """Names alone, never values."""
    stored = read_env_file(config.home.env_file)
    chosen = {role.api_key_env for role in config.models.roles.values()}
    names = [
        name
        for name, value in sorted(os.environ.items())
        if is_secret_name(name) or name in chosen or _STEERS_A_PROVIDER.fullmatch(name.upper())
        if value.strip() not in ("", stored.get(name.upper()))
    ]
    if names:
        yield (
            f"The service does not get these from your shell: {', '.join(names)}. "
            f"For each that tau needs, put a line NAME=value in {config.home.env_file}, "
            "and run `tau hub reload`."
        )
