"""The sandbox's ``python``, with what tables and charts need.

It has two layers. The libraries are fetched by the hub, and are read-only inside. Over them lies a
virtual environment that ``pip install`` writes to, and that nothing outside the sandbox ever runs.

A command's text does not tell whether it uses Python. So ``python`` is a script: while the
libraries are missing, it leaves a request for them, and waits until the hub has removed that.
"""

import asyncio
import contextlib
import os
import shlex
import sys
import tempfile
import threading
from collections.abc import AsyncIterator
from pathlib import Path

from tau_core.concurrency import cancel_all
from tau_core.errors import TauError, explaining
from tau_core.home import Home
from tau_core.language import _
from tau_core.sandbox.plan import Plan
from tau_core.sandbox.python_libraries import SITE_PACKAGES, VERSION, fetch_once
from tau_core.sessions.entries import new_id
from tau_core.tools.tool import ToolContext

CHECK_S = 0.1
REQUEST = "TAU_PYTHON_REQUEST"

_PROGRAMS = {"python": "", "python3": "", "pip": "-m pip", "pip3": "-m pip"}
_SCRIPT = """#!/bin/sh
if [ ! -d {libraries} ] && [ -n "${request}" ] && touch "${request}"; then
    while [ -e "${request}" ]; do sleep 0.2; done
fi
exec {python} {arguments} "$@"
"""
# Not the whole prefix, which may be a folder such as ~/.local.
_PARTS_OF_PREFIX = ("lib", "lib64", "include", "Python", "Resources")

_preparing = threading.Lock()


class Python:
    def __init__(self, home: Home) -> None:
        self._root = home.data.resolve() / "python"
        self.read_only = self._root / VERSION
        self.libraries = self.read_only / "libraries"
        self.packages = self._root / f"packages-{VERSION}"

    def prepare(self) -> list[Path]:
        """Make all but the libraries, if need be. Return what the interpreter is made of."""
        interpreter = Path(sys.executable).resolve()
        if not interpreter.is_relative_to(prefix := Path(sys.base_prefix).resolve()):
            interpreter = prefix / "bin" / f"python{VERSION}"  # tau's own is a copy
        with _preparing, explaining("set up", "Python"):
            if not self._is_made_for(interpreter):
                self._make_environment(interpreter)
            self._write_scripts()
        parts = [interpreter, *(prefix / name for name in _PARTS_OF_PREFIX)]
        return [] if prefix == Path("/usr") else [part.resolve() for part in parts if part.exists()]

    def _is_made_for(self, interpreter: Path) -> bool:
        with contextlib.suppress(OSError):
            is_linked = (self.packages / "bin/python").readlink() == interpreter
            return is_linked and (self.packages / "pyvenv.cfg").exists()
        return False

    def _make_environment(self, interpreter: Path) -> None:
        """Elsewhere first, since a command may put links wherever it can write."""
        self._root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._root) as scratch:
            draft = Path(scratch, "new")
            (draft / SITE_PACKAGES).mkdir(parents=True)
            (draft / SITE_PACKAGES / "libraries.pth").write_bytes(bytes(self.libraries))
            (draft / "pyvenv.cfg").write_bytes(
                b"home = %b\ninclude-system-site-packages = false\n" % bytes(interpreter.parent)
            )
            (draft / "bin").mkdir()
            (draft / "bin/python").symlink_to(interpreter)
            with contextlib.suppress(FileNotFoundError):
                self.packages.rename(Path(scratch, "old"))
            draft.rename(self.packages)

    def _write_scripts(self) -> None:
        for name, arguments in _PROGRAMS.items():
            script = _SCRIPT.format(
                libraries=shlex.quote(str(self.libraries)),
                python=shlex.quote(str(self.packages / "bin/python")),
                request=REQUEST,
                arguments=arguments,
            )
            file, content = self.read_only / "bin" / name, os.fsencode(script)
            if not (os.access(file, os.X_OK) and file.read_bytes() == content):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
                file.chmod(0o755)


@contextlib.asynccontextmanager
async def ready_python(context: ToolContext, command: str, plan: Plan) -> AsyncIterator[None]:
    if not context.caller.may("use_private_data"):  # what they install would run for the owner
        yield
        return
    python = await asyncio.to_thread(Python, context.config.home)
    interpreter = await asyncio.to_thread(python.prepare)
    request = python.packages / f".request-{new_id()}"
    plan.read_only += [*interpreter, python.read_only]
    plan.writable.append(python.packages)
    plan.path[:0] = [python.read_only / "bin", python.packages / "bin"]
    plan.env |= {
        REQUEST: str(request),
        "MPLCONFIGDIR": str(python.packages / "matplotlib"),  # its list of fonts is slow to make
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    if await asyncio.to_thread(python.libraries.exists):
        yield
        return
    serving = asyncio.create_task(_serve(request, python.libraries, context, plan))
    try:
        yield
    finally:
        await cancel_all([serving])


async def _serve(request: Path, libraries: Path, context: ToolContext, plan: Plan) -> None:
    def show(step: str) -> None:
        if not context.is_job:
            context.progress(_("Setting up Python, once: {step}", step=step))

    while True:
        await asyncio.sleep(CHECK_S)
        if not await asyncio.to_thread(os.path.lexists, request):
            continue
        try:
            with plan.clock.paused():
                await fetch_once(libraries, show)
        except TauError as error:
            if (note := f"[{error}]") not in plan.notes:
                plan.notes.append(note)
        with contextlib.suppress(OSError):
            await asyncio.to_thread(request.unlink)
