"""Which stores a data folder has had, so that a lost one is never taken for a new one."""

from contextlib import suppress
from pathlib import Path

from tau_core.home import sync_folder

MARKS = ".known"
EMPTY_BYTES = 1  # `echo > FILE` leaves one, and SQLite takes that for none


class KnownFiles:
    """A store is made with its first content in one step, so it is never rightly empty."""

    def __init__(self, data: Path) -> None:
        self._data = data

    def add(self, path: Path) -> None:
        if not (mark := self._mark(path)).exists():
            with suppress(OSError):  # on a full disk, the store can still be read
                (self._data / MARKS).mkdir(0o700, exist_ok=True)
                mark.parent.mkdir(0o700, exist_ok=True)
                mark.touch(0o600)

    def forget(self, path: Path) -> None:
        """Call this before removing the file."""
        with suppress(FileNotFoundError):
            self._mark(path).unlink()
            sync_folder(self._mark(path).parent)

    def loss_of(self, path: Path) -> str | None:
        """What has become of the file, if it is gone or emptied."""
        try:
            is_empty = path.stat().st_size <= EMPTY_BYTES and path.is_file()
        except FileNotFoundError:
            return "it is missing" if self._mark(path).exists() else None
        return "it is empty" if is_empty and not self._is_first_start(path) else None

    def matching(self, pattern: str) -> list[Path]:
        """The files that are there, and those that should be."""
        marks = self._data / MARKS
        expected = (self._data / mark.relative_to(marks) for mark in marks.glob(pattern))
        return sorted({*self._data.glob(pattern), *expected})

    def _is_first_start(self, path: Path) -> bool:
        """0.2.0 made its journal empty, and a kill could leave that with no other sign of use."""
        signs = (
            sign for pattern in (MARKS, "*.db*", "sessions") for sign in self._data.glob(pattern)
        )
        return path.name == "tau.db" and all(sign == path for sign in signs)

    def _mark(self, path: Path) -> Path:
        return self._data / MARKS / path.relative_to(self._data)
