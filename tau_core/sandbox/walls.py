"""Tells the model which wall a command met, and what to ask for."""

import os
import re

from tau_core.sandbox.plan import Plan, mode_of

_HOST = "or use host: true, which asks them"
_FOLDERS = (
    "The sandbox sees only this folder, skills, granted folders and programs. For more, ask the "
    f"owner to grant a folder under [component.files], {_HOST}"
)
_WALLS = {
    r"Read-only file system|Device or resource busy|could not write config file": (
        "In the sandbox, only this folder and writable grants can be changed, and not their git "
        "hooks and config, .tau, or editor and shell start-up files. Ask the owner to grant a "
        f"folder under [component.files], {_HOST}"
    ),
    r"Network is unreachable|Could not resolve|name resolution|Connection refused|EAI_AGAIN": (
        "In the sandbox only HTTP and HTTPS through $HTTPS_PROXY work. For ssh and the like, use "
        "host: true, which asks the owner"
    ),
    r"Operation not permitted|Permission denied|command not found": (
        "The sandbox has no root rights, Unix sockets or other processes, and not every program. "
        "If it needs them, use host: true, which asks the owner"
    ),
    r"MemoryError|[Cc]annot allocate|[Oo]ut of memory|File too large|File size limit"
    r"|No space left|fork: .*unavailable": (
        "The sandbox has limits. The owner can raise memory_mb, disk_mb or processes under "
        "[component.shell]"
    ),
}
_MISSING = re.compile(r"^.*(?:No such file|ENOENT|not permitted).*$", re.MULTILINE)
_PATH = re.compile(r"(?<![\w.])(?:/|\.\./)[^\s'\"`:\u2019]+")
_OWN = ("/usr/", "/bin/", "/dev/")
READ_CHARS = 4000


def explain_walls(output: str, plan: Plan) -> list[str]:
    end = output[-READ_CHARS:]
    notes = [note for signs, note in _WALLS.items() if re.search(signs, end)]
    missing = (name for line in _MISSING.findall(end) for name in _PATH.findall(line))
    paths = [os.path.normpath(plan.folder / n) for n in missing if not n.startswith(_OWN)]
    modes = plan.modes() if paths else {}
    if any(mode_of(path, modes) in (None, "hide") for path in paths):
        notes.append(_FOLDERS)
    return [f"[{note}]" for note in notes]
