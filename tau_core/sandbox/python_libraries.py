"""Fetch the libraries of the sandbox's Python. They appear whole or not at all."""

import asyncio
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tau_core.errors import TauError, explaining
from tau_core.secrets import child_environment, scrub
from tau_core.text import clip
from tau_core.tools.shell_process import Launch, Output, run_program

LIBRARIES = ("pandas", "matplotlib", "openpyxl")
VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
SITE_PACKAGES = f"lib/python{VERSION}/site-packages"
LIMIT_S = 1200
RETRY_AFTER_S = 60
SHOW_EVERY_S = 1

_DRAFT = "draft-"
# Wheels only, so that no package's code runs outside the sandbox.
_INSTALL = ("pip", "install", "--only-binary=:all:", "--retries=1", "--disable-pip-version-check")


class _Fetch:
    """It outlasts a command that is stopped, since others may be waiting too."""

    def __init__(self, target: Path) -> None:
        self.problem = ""
        self._failed_at = 0.0
        self._output = Output()
        self.task = asyncio.create_task(self._try(target))

    @property
    def step(self) -> str:
        said = self._output.text().strip().splitlines()
        lines = [line for line in said if not line.lstrip().startswith("WARNING")]
        return clip(scrub(lines[-1].strip()), 200) if lines else ", ".join(LIBRARIES)

    @property
    def is_stale(self) -> bool:
        has_just_failed = self.problem and time.monotonic() < self._failed_at + RETRY_AFTER_S
        return self.task.done() and not has_just_failed

    async def _try(self, target: Path) -> None:
        try:
            with explaining("write", target):
                if not await asyncio.to_thread(target.exists):
                    await self._install(target)
        except TauError as error:
            self.problem, self._failed_at = str(error), time.monotonic()

    async def _install(self, target: Path) -> None:
        await asyncio.to_thread(_remove_drafts, target.parent)
        draft = Path(await asyncio.to_thread(tempfile.mkdtemp, prefix=_DRAFT, dir=target.parent))
        try:
            await self._run(Path(sys.executable), draft, "venv", ".")
            await self._run(draft / "bin/python", draft, *_INSTALL, *LIBRARIES)
            await asyncio.to_thread(os.sync)  # or a power cut could leave empty files for good
            await asyncio.to_thread((draft / SITE_PACKAGES).rename, target)
        finally:
            await asyncio.to_thread(_remove_drafts, target.parent)

    async def _run(self, python: Path, folder: Path, *words: str) -> None:
        self._output = Output()
        launch = Launch([str(python), "-I", "-u", "-m", *words], folder, child_environment())
        status = await run_program(launch, self._output, LIMIT_S)
        if status != 0:
            raise TauError(self.step if status else f"It took over {LIMIT_S // 60} minutes.")


_fetches: dict[Path, _Fetch] = {}


async def fetch_once(target: Path, show: Callable[[str], None]) -> None:
    """Wait for the libraries, together with any other command that does."""
    if target not in _fetches or _fetches[target].is_stale:
        _fetches[target] = _Fetch(target)
    fetch, shown = _fetches[target], ""
    while not fetch.task.done():
        if fetch.step != shown:
            show(shown := fetch.step)
        await asyncio.wait([fetch.task], timeout=SHOW_EVERY_S)
    if fetch.problem:
        raise TauError(
            f"Python ran without {', '.join(LIBRARIES)} and pip: they could not be fetched. Is the "
            f"machine offline? A command after a minute tries again. The cause: {fetch.problem}"
        )


def _remove_drafts(folder: Path) -> None:
    for draft in folder.glob(f"{_DRAFT}*"):
        shutil.rmtree(draft, ignore_errors=True)
