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
from tau_core.errors import DamagedRecordError, StorageError
from tau_core.home import sync_folder, write_atomically
from tau_core.sessions.offsets import Offsets, file_beside

INDEXED_FILES = 64

T = TypeVar("T")


class FileStore:
    def __init__(self, config: Config) -> None:
        self._folder = config.home.data / "sessions"
        self._offsets = lru_cache(INDEXED_FILES)(Offsets)
        self._lock = threading.Lock()

    async def append(self, session: str, records: Sequence[str]) -> None:
        await self._in_thread(self._append, self._path(session), records)

    async def length(self, session: str) -> int:
        return len((await self._in_thread(self._offsets, self._path(session))).starts) - 1

    async def read(self, session: str, start: int, stop: int) -> list[str]:
        return await self._in_thread(self._read, self._path(session), start, stop)

    async def sessions(self) -> list[str]:
        files: list[Path] = await self._in_thread(list, self._folder.glob("*.jsonl"))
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

        try:
            return await asyncio.to_thread(locked)
        except OSError as error:
            raise StorageError(f"Cannot use the session files: {error.strerror}.") from None

    def _append(self, path: Path, records: Sequence[str]) -> None:
        offsets = self._offsets(path)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if size := offsets.starts[-1]:
            _extend(path, size, _lines(records))
        else:  # an import or a fork is there whole, or not at all
            write_atomically(path, _lines(records))
        offsets.extend(_lines(records))
        offsets.save_if_due()

    def _read(self, path: Path, start: int, stop: int) -> list[str]:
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
        file_beside(path).unlink(missing_ok=True)
        if path.exists():
            path.unlink()
            sync_folder(self._folder)


def _lines(records: Sequence[str]) -> Iterator[bytes]:
    """One at a time, since those of an import may not fit in memory."""
    return (f"{record}\n".encode() for record in records)


def _extend(path: Path, size: int, lines: Iterator[bytes]) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
        file.truncate(size)  # drops a line that a crash tore before it counted
        file.writelines(lines)
        file.flush()
        os.fsync(file.fileno())
