"""The libraries of the sandbox's Python, fetched once for this machine."""

import contextlib
import fcntl
import os
import shutil
from pathlib import Path

from tau_core.home import Home
from tau_core.sandbox.python import Python
from tau_core.sandbox.python_libraries import LIBRARIES, VERSION, fetch_once

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tau-tests"


async def set_up_python(home):
    """Leave ``home`` as it is after its Python's first use."""
    folder = CACHE / f"python-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    kept = folder / "-".join(LIBRARIES)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        await fetch_once(kept, print)
    with contextlib.suppress(shutil.Error):  # links are quicker, but need one file system
        shutil.copytree(kept, libraries := Python(Home(home)).libraries, copy_function=os.link)
        return
    shutil.copytree(kept, libraries, dirs_exist_ok=True)
