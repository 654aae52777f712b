"""Put a skill's new version in place, keep the one before, and swap them back for ``/undo``.

Each installation has a folder in ``skills/.installs``, so that every move is a rename. It holds
``new`` until that is in place, and ``old`` from then on.
"""

import asyncio
import contextlib
import os
import shutil
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from tau_core.errors import explaining
from tau_core.home import Home, read_text, sync_folder, write_atomically
from tau_core.messages import Json

if TYPE_CHECKING:
    from tau_core.skills.bundle import Bundle

KIND = "skill"


class Versions:
    """A change holds an ``id``, and the skill's ``name``, ``digest`` and ``place`` in skills/."""

    def __init__(self, home: Home, on_change: Callable[[str], Awaitable[None]]) -> None:
        self.lock = asyncio.Lock()  # held from checking a place to changing it
        self.on_change = on_change  # takes the skill's name
        self._root = home / "skills"
        self._installs = self._root / ".installs"

    def put(self, bundle: "Bundle", change: Json) -> None:
        """It blocks. If it raises, nothing has changed."""
        work, target = self._installs / change["id"], self._root / change["place"]
        try:
            with explaining("install", bundle.name):
                for path, file in bundle.files.items():
                    (saved := work / "new" / path).parent.mkdir(parents=True, exist_ok=True)
                    write_atomically(saved, file.content, 0o755 if file.is_executable else 0o644)
                write_atomically(work / "place", change["place"])
                _swap(target, away=work / "old", replacement=work / "new")
        except BaseException:
            self._clear_up(work)
            raise

    def recover(self) -> None:
        """Take back what a crash left half done. It blocks."""
        for unplaced in list(self._installs.glob("*/new")):
            self._clear_up(unplaced.parent)

    async def stands(self, change: Json) -> bool:
        from tau_core.skills.bundle import digest_of

        def check() -> bool:
            target = self._root.resolve() / change["place"]
            is_ours = (self._installs / change["id"]).exists() and not target.is_symlink()
            return is_ours and target.is_dir() and digest_of(target) == change["digest"]

        return await asyncio.to_thread(check)

    async def revert(self, change: Json) -> bool:
        async with self.lock:
            if not await self.stands(change):
                return False
            await asyncio.to_thread(self._take_back, change)
        await self.on_change(change["name"])
        return True

    def _take_back(self, change: Json) -> None:
        work, target = self._installs / change["id"], self._root / change["place"]
        with explaining("remove", target):
            _swap(target, away=work / "new", replacement=work / "old")
        self._clear_up(work)

    def _clear_up(self, work: Path) -> None:
        if os.path.lexists(work / "old"):
            target = self._root / read_text(work / "place")
            if os.path.lexists(target):  # then ``old`` is the only copy
                return
            with explaining("restore", target):
                (work / "old").rename(target)
        shutil.rmtree(work, ignore_errors=True)


def _swap(target: Path, away: Path, replacement: Path) -> None:
    for source, destination in ((target, away), (replacement, target)):
        if os.path.lexists(source):
            source.rename(destination)
    with contextlib.suppress(OSError):  # the swap has happened, so it must not count as failed
        sync_folder(target.parent)
