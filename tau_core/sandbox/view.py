"""What a caller's commands see: what its file tools reach, and programs."""

import contextlib
import os
import sys
from pathlib import Path

from tau_core.sandbox.plan import Mode, Plan, mode_of
from tau_core.sandbox.toolchains import toolchain_paths
from tau_core.skills.discovery import skill_folders
from tau_core.tools.files.access import KEPT, private_places, resolved
from tau_core.tools.files.settings import access_for, granted_folders
from tau_core.tools.shell_environment import search_path
from tau_core.tools.tool import ToolContext

# In the user's home. They stay hidden wherever a link has put them.
CREDENTIALS = (".ssh", ".gnupg", ".aws", ".kube", ".docker", ".netrc", ".git-credentials")
SYSTEM_SETTINGS = ("/usr/local/etc", "/usr/local/var")
_KERNEL = [*map(Path, ("/proc", "/sys", "/dev"))]
_ALWAYS_SEEN = [*map(Path, ("/usr", "/bin", "/sbin", "/lib"))] if sys.platform == "linux" else []


def plan_for(context: ToolContext) -> Plan:
    home, is_trusted = context.config.home, context.caller.may("use_private_data")
    plan = Plan(access_for(context).folder)
    if context.folder != plan.folder:
        plan.links[context.folder] = plan.folder
    private = [*map(resolved, private_places(home))]

    def is_open(path: Path) -> bool:
        real = resolved(path)
        return real.is_relative_to(plan.folder) or not any(map(real.is_relative_to, private))

    if is_trusted:
        for paths, is_writable in zip(granted_folders(context.config), (False, True), strict=True):
            for path in filter(is_open, paths):
                for part in _without_kernel(path):
                    plan.show(part, is_writable)
        plan.show(home / "skills")
        skills = resolved(home / "skills")
        plan.read_only += (f for f in skill_folders(home) if not f.is_relative_to(skills))
    _hide_users_settings(plan)
    granted = plan.modes()
    for path in toolchain_paths():
        real = resolved(path)
        is_seen = mode_of(real, granted) in ("read", "write")
        if is_open(path) and not is_seen and not any(map(path.is_relative_to, _ALWAYS_SEEN)):
            plan.show(path)
    seen: dict[Path, Mode] = dict.fromkeys(_ALWAYS_SEEN, "read") | plan.modes()
    plan.hidden += (
        path
        for path in private
        if path not in (*_KERNEL, plan.folder) and (mode_of(path, seen) or path == private[0])
    )
    secret = map(resolved, (*(Path.home() / name for name in CREDENTIALS), *SYSTEM_SETTINGS))
    plan.hidden += (path for path in secret if mode_of(path, seen) and is_open(path))
    if not is_trusted:
        plan.hidden.append(plan.folder / KEPT)
    own = (sys.prefix, sys.base_prefix, Path(__file__).parents[2])
    plan.protected += map(resolved, (*own, *search_path()))  # the host runs what is in these
    return plan


def _without_kernel(path: Path) -> list[Path]:
    """A grant of ``/`` would lay the host's processes and devices over the sandbox's."""
    if resolved(path) != Path("/"):
        return [path]
    return [part for part in Path("/").iterdir() if part not in _KERNEL and not part.is_symlink()]


def _hide_users_settings(plan: Plan) -> None:
    """A grant of the user's home opens its documents, and not its keys or start-up files."""
    user = resolved(Path.home())
    if user != Path.home():
        plan.links[Path.home()] = user
    mode = mode_of(user, plan.modes())
    entries: list[os.DirEntry[str]] = []
    with contextlib.suppress(OSError):
        entries = list(os.scandir(user))
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "Library":
            if entry.is_symlink():
                plan.protected.append(resolved(entry))
        elif mode and entry.is_symlink():
            plan.links[Path(entry)] = resolved(entry)
        elif mode and (entry.is_dir() or entry.is_file()):
            plan.show(Path(entry), mode == "write")
    if mode:
        plan.hidden.append(user)
