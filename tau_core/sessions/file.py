"""Sessions as JSON lines, one file each, in ``data/sessions/``."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from tau_core.config import Config
from tau_core.errors import DamagedRecordError, StorageError, explaining
from tau_core.home import Home, sync_folder, write_atomically
from tau_core.known_files import KnownFiles
from tau_core.sessions.offsets import Offsets, file_beside

INDEXED_FILES = 64

T = TypeVar("T")


class FileStore:
    def __init__(self, config: Config) -> None:
        self._folder = config.home.data / "sessions"
        self._known = KnownFiles(config.home.data)
        self._offsets = lru_cache(INDEXED_FILES)(Offsets)
        self._lock = threading.Lock()

    async def append(self, session: str, records: Sequence[str]) -> None:
        await self._in_thread(self._append, self._path(session), records)

    async def length(self, session: str) -> int:
        return await self._in_thread(self._length, self._path(session))

    async def read(self, session: str, start: int, stop: int) -> list[str]:
        return await self._in_thread(self._read, self._path(session), start, stop)

    async def sessions(self) -> list[str]:
        whole = (file for file in self._folder.glob("*.jsonl") if not self._known.loss_of(file))
        files: list[Path] = await self._in_thread(list, whole)
        return sorted(unquote(file.name.removesuffix(".jsonl")) for file in files)

    async def delete(self, session: str) -> None:
        await self._in_thread(self._delete, self._path(session))

    async def close(self) -> None:
        self._offsets.cache_clear()

    def _path(self, session: str) -> Path:
        return self._folder / f"{quote(session, safe=':@')}.jsonl"

    async def _in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        def locked() -> T:
            with self._lock:
                return work(*arguments)

        with explaining("use", "the session files", StorageError):
            return await asyncio.to_thread(locked)

    def _length(self, path: Path) -> int:
        """A lost session counts as one record that cannot be read, and not as a new one."""
        return 1 if self._known.loss_of(path) else len(self._offsets(path).starts) - 1

    def _append(self, path: Path, records: Sequence[str]) -> None:
        if not records:
            return
        offsets = self._offsets(path)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if size := offsets.starts[-1]:
            _extend(path, size, _lines(records))
        else:  # an import or a fork is there whole, or not at all
            write_atomically(path, _lines(records))
        self._known.add(path)
        offsets.extend(_lines(records))
        offsets.save_if_due()

    def _read(self, path: Path, start: int, stop: int) -> list[str]:
        if start < stop and (loss := self._known.loss_of(path)):
            raise DamagedRecordError(f"{path.name} is damaged: {loss}.")
        wanted = self._offsets(path).starts[start : stop + 1]
        if len(wanted) < 2:
            return []
        with path.open("rb") as file:
            file.seek(wanted[0])
            try:
                return file.read(wanted[-1] - wanted[0]).decode().split("\n")[:-1]
            except UnicodeDecodeError:
                raise DamagedRecordError(f"{path.name} is damaged: it is not UTF-8.") from None

    def _delete(self, path: Path) -> None:
        self._offsets.cache_clear()
        self._known.forget(path)
        file_beside(path).unlink(missing_ok=True)
        if path.exists():
            path.unlink()
            sync_folder(self._folder)


def lost_files(home: Home) -> list[tuple[Path, str]]:
    """Each session file that is gone or emptied, and which of the two."""
    known = KnownFiles(home.data)
    files = known.matching("sessions/*.jsonl")
    return [(file, loss) for file in files if (loss := known.loss_of(file))]


def _lines(records: Sequence[str]) -> Iterator[bytes]:
    """One at a time, since those of an import may not fit in memory."""
    return (f"{record}\n".encode() for record in records)


def _extend(path: Path, size: int, lines: Iterator[bytes]) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
        file.truncate(size)  # drops a line that a crash tore before it counted
        file.writelines(lines)
        file.flush()
        os.fsync(file.fileno())
