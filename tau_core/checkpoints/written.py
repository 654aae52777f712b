"""The files that commands have changed. The list outlives the checkpoints, and is backed up."""

import contextlib
import hashlib
import os
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from tau_core.home import Home

_TABLE = "CREATE TABLE IF NOT EXISTS written (name BLOB PRIMARY KEY) WITHOUT ROWID"


def list_of(home: Home) -> Path:
    return home.data / "written.db"


def note_written(home: Home, paths: list[str]) -> None:
    if paths:
        with _connect(home) as db, db:
            db.executemany("INSERT OR IGNORE INTO written VALUES (?)", _keys(home, paths))


def was_written(home: Home, path: str) -> bool:
    with _connect(home) as db:
        [key] = _keys(home, [path])
        return db.execute("SELECT 1 FROM written WHERE name = ?", key).fetchone() is not None


@contextlib.contextmanager
def _connect(home: Home) -> Iterator[sqlite3.Connection]:
    with contextlib.closing(sqlite3.connect(list_of(home), timeout=60)) as db:
        db.execute(_TABLE)
        yield db


def _keys(home: Home, paths: Iterable[str]) -> Iterator[tuple[bytes]]:
    """The same if the home moves, and for names that some disks take as one."""
    workspace = os.path.realpath(home.workspace)
    for path in paths:
        name = unicodedata.normalize("NFC", path.removeprefix(f"{workspace}/")).casefold()
        yield (hashlib.sha256(os.fsencode(name)).digest()[:16],)
