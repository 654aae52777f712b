"""A full-text index of passages, on SQLite's FTS5. It holds nothing that cannot be made again."""

import asyncio
import hashlib
import sqlite3
import threading
import unicodedata
import zlib
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar

from tau_core.errors import StorageError
from tau_core.memory.ranking import rank
from tau_core.memory.search import Passage
from tau_core.memory.words import fold, terms_of
from tau_core.sessions.sqlite import empty_log
from tau_core.sessions.store import conversation_of

PASSAGE_CHARS = 800
MAX_EXAMINED = 300  # of the best matches, for enough that differ
LOCK_WAIT_S = 1.0

# A passage's id is its time in microseconds, so FTS5 can stop after the newest few matches.
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS marks (source TEXT PRIMARY KEY, mark TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS passages (
        id INTEGER PRIMARY KEY, source TEXT, text TEXT, at REAL, who TEXT, turn TEXT, outside INT,
        position INT, stands INT
    );
    CREATE INDEX IF NOT EXISTS by_source ON passages (source);
    CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5 (
        words, content = '', detail = none, columnsize = 0,
        tokenize = "porter ascii tokenchars '_'"
    );
"""
# FTS5 deletes by the terms that it was given, so raise the number when ``terms_of`` changes.
_FORMAT = zlib.crc32(f"1 {unicodedata.unidata_version} {_SCHEMA}".encode()) >> 1

T = TypeVar("T")


class IndexReset(StorageError):
    """The index was damaged, and is now empty."""


class Index:
    """Without a ``path``, it lives in memory. Work is a function of the connection."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._connection: Connection | None = None
        self._lock = threading.Lock()

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.to_thread(self._run, work, *arguments)

    async def close(self) -> None:
        def close() -> None:
            with self._lock:
                self._disconnect()

        await asyncio.to_thread(close)

    def _run(self, work: Callable[..., T], *arguments: Any) -> T:
        with self._lock:
            try:
                with self._connection or self._connect() as db:
                    db.execute("BEGIN")
                    return work(db, *arguments)
            except (sqlite3.OperationalError, OSError) as error:
                self._disconnect()
                raise StorageError(f"Cannot use the search index: {error}.") from None
            except sqlite3.DatabaseError as error:
                self._discard()
                raise IndexReset(f"The search index is damaged: {error}.") from None

    def _connect(self) -> Connection:
        if self._path:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._path.exists():
                self._path.touch(mode=0o600)
        db = self._connection = sqlite3.connect(
            self._path or ":memory:", LOCK_WAIT_S, isolation_level=None, check_same_thread=False
        )
        [(found,)] = db.execute("PRAGMA user_version")
        if found not in (0, _FORMAT):
            self._discard()
            return self._connect()
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            "PRAGMA journal_size_limit = 8388608; PRAGMA temp_store = MEMORY"
        )
        if not found:
            db.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {_FORMAT}; COMMIT")
        return db

    def _disconnect(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()

    def _discard(self) -> None:
        self._disconnect()
        for ending in ("-wal", "-shm", "") if self._path else ():
            Path(f"{self._path}{ending}").unlink(missing_ok=True)


def marks(db: Connection) -> dict[str, str]:
    return dict(db.execute("SELECT source, mark FROM marks"))


def mark_of(db: Connection, source: str) -> str:
    """What was last noted about how much of ``source`` is in the index."""
    found = db.execute("SELECT mark FROM marks WHERE source = ?", (source,)).fetchone()
    return str(found[0]) if found else ""


def add(db: Connection, source: str, mark: str, passages: Iterable[Passage]) -> None:
    insert = "INSERT OR IGNORE INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, TRUE)"
    number = moment = -1
    for passage in passages:
        number = number + 1 if int(passage.at * 1e6) == moment else int(passage.at * 1e6)
        moment = int(passage.at * 1e6)
        while not db.execute(insert, (number, *passage)).rowcount:
            number += 1
        row = number, _indexed(source, passage.text)
        db.execute("INSERT INTO terms (rowid, words) VALUES (?, ?)", row)
    db.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", (source, mark))


def replace(db: Connection, source: str, mark: str, passages: Iterable[Passage]) -> None:
    """Make ``passages`` all there is of ``source``, and write only what differs."""
    new = {passage.text: passage for passage in passages}
    known = db.execute("SELECT id, text FROM passages WHERE source = ? ORDER BY id", (source,))
    for number, text in known.fetchall():
        if not new.pop(text, None):
            row = number, _indexed(source, text)
            db.execute("INSERT INTO terms (terms, rowid, words) VALUES ('delete', ?, ?)", row)
            db.execute("DELETE FROM passages WHERE id = ?", (number,))
    add(db, source, mark, new.values())


def leave_standing(db: Connection, source: str, positions: Container[int]) -> None:
    """Of ``source``, only the passages at ``positions`` are found from now on."""
    known = db.execute("SELECT id, position, stands FROM passages WHERE source = ?", (source,))
    changed = [(number,) for number, at, stands in known if stands != (at in positions)]
    db.executemany("UPDATE passages SET stands = NOT stands WHERE id = ?", changed)


def drop(db: Connection, source: str) -> None:
    replace(db, source, "", ())
    db.execute("DELETE FROM marks WHERE source = ?", (source,))


def erase(db: Connection, source: str) -> None:
    """Unlike ``drop``, leave none of its words in the file. It rewrites the whole index."""
    drop(db, source)
    db.execute("INSERT INTO terms (terms) VALUES ('optimize')")
    db.commit()
    empty_log(db)


def search(
    db: Connection, terms: dict[str, float], limit: int, within: str = "", not_turn: str = ""
) -> list[Passage]:
    """The best passages that differ, if ``within`` is given from that session's conversation."""
    found: dict[str, Passage] = {}
    for number in rank(db, terms, [_scope(within)] if within else [], MAX_EXAMINED):
        [(_, *fields, stands)] = db.execute("SELECT * FROM passages WHERE id = ?", (number,))
        passage = Passage(*fields)
        if stands and not (not_turn and passage.turn == not_turn):
            found.setdefault(fold(passage.text), passage)
        if len(found) == limit:
            break
    return list(found.values())


def pieces_of(text: str) -> Iterator[str]:
    """``text`` on one line, in pieces that are short enough to show."""
    text, start = " ".join(text.split()), 0
    while len(text) - start > PASSAGE_CHARS:
        limit = start + PASSAGE_CHARS
        space = text.rfind(" ", limit - PASSAGE_CHARS // 2, limit)
        yield text[start : space if space > 0 else limit]
        start = space + 1 if space > 0 else limit - 20  # without spaces, overlap to cut no word
    if text:
        yield text[start:]


def _scope(source: str) -> str:
    """A term that no text can hold."""
    return f"_{hashlib.sha256(conversation_of(source).encode()).hexdigest()[:24]}_"


def _indexed(source: str, text: str) -> str:
    return " ".join([_scope(source), *terms_of(text)])
