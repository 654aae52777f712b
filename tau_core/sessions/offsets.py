"""Where the lines of a session's file start. For a long one, that is kept in a file beside it."""

import contextlib
import zlib
from array import array
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

from tau_core.home import write_atomically

SAVE_EVERY = 500  # lines; the first turn after a start waits while those since are scanned


class Offsets:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.starts = self._load()  # of each whole line, and then where the last one ends
        self._saved = len(self.starts)
        if path.exists():
            with path.open("rb") as file:
                file.seek(self.starts[-1])
                self.extend(line for line in file if line.endswith(b"\n"))

    def extend(self, lines: Iterable[bytes]) -> None:
        self.starts.extend(accumulate(map(len, lines), initial=self.starts.pop()))

    def save_if_due(self) -> None:
        if len(self.starts) - self._saved >= SAVE_EVERY:
            self._saved = len(self.starts)
            with contextlib.suppress(OSError):  # then the next start reads further
                seal = array("q", [self._seal(self.starts)])
                write_atomically(file_beside(self._path), (self.starts + seal).tobytes())

    def _load(self) -> "array[int]":
        with contextlib.suppress(OSError, ValueError, IndexError):
            starts = array("q", file_beside(self._path).read_bytes())
            if starts.pop() == self._seal(starts):
                return starts
        return array("q", [0])

    def _seal(self, starts: "array[int]") -> int:
        """It changes with ``starts``, and when an edit or a restore has moved their last line."""
        with self._path.open("rb") as file:
            file.seek(starts[-2])
            return zlib.crc32(file.readline(), zlib.crc32(starts))


def file_beside(path: Path) -> Path:
    return path.with_suffix(".at")
