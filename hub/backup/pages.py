"""Read rows straight from the pages of a damaged SQLite file.

SQLite reaches rows only through the pages above them, so one bad page can hide a whole table.
Python's module lacks SQLite's own recovery. The format: https://www.sqlite.org/fileformat.html
"""

import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hub.backup.snapshot import SQLITE_HEADER, log_of
from tau_core.database import LOG_HEADER_BYTES

USUAL_PAGE_BYTES = 4096
TABLE_LEAF = b"\x0d"
FRAME_HEADER_BYTES = 24
INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8)  # by serial type

Value = int | float | str | bytes | None

_UNREADABLE = (ValueError, IndexError, struct.error, OSError)


@contextmanager
def open_pages(path: Path) -> Iterator["Pages"]:
    with ExitStack() as stack:
        files = (each if each.exists() else Path(os.devnull) for each in (path, log_of(path)))
        yield Pages(*(stack.enter_context(each.open("rb")) for each in files))


class Pages:
    """Those of ``file``, overlaid with what its write-ahead ``log`` has committed."""

    def __init__(self, file: BinaryIO, log: BinaryIO) -> None:
        self._file, self._log = file, log
        header = file.read(100)
        stated = _number(header, 16, 2) if header.startswith(SQLITE_HEADER) else 0
        self._size = stated if stated >= 512 and stated.bit_count() == 1 else USUAL_PAGE_BYTES
        self._logged = self._read_log()
        self._count = max([file.seek(0, os.SEEK_END) // self._size + 1, *self._logged])
        first = self._page(1)
        self._header = first if first.startswith(SQLITE_HEADER) else b""
        self.version = _number(self._header, 60, 4)  # of the schema; 0 if that is lost

    def rows(self) -> Iterator[tuple[int, list[Value]]]:
        """The rowid and the values of each whole row, of whichever table."""
        free = self._free_pages()
        for number in range(2, self._count + 1):
            if number not in free and (page := self._page(number)).startswith(TABLE_LEAF):
                for pointer in range(8, min(8 + 2 * _number(page, 3, 2), len(page)), 2):
                    with suppress(*_UNREADABLE):
                        yield self._row(page, _number(page, pointer, 2))

    def _page(self, number: int) -> bytes:
        with suppress(OSError):  # a bad sector
            if number in self._logged:
                return os.pread(self._log.fileno(), self._size, self._logged[number])
            return os.pread(self._file.fileno(), self._size, (number - 1) * self._size)
        return b""

    def _read_log(self) -> dict[int, int]:
        committed: dict[int, int] = {}  # where each page's latest content starts
        pending: dict[int, int] = {}
        salt, length = self._log.read(LOG_HEADER_BYTES)[16:24], FRAME_HEADER_BYTES + self._size
        while len(frame := self._log.read(length)) == length and frame[8:16] == salt:
            pending[_number(frame, 0, 4)] = self._log.tell() - self._size
            if _number(frame, 4, 4):
                committed |= pending
                pending.clear()
        return committed

    def _free_pages(self) -> set[int]:
        """They may still hold rows that were deleted."""
        free: set[int] = set()
        trunk = _number(self._header, 32, 4)
        while trunk and trunk not in free:
            page = self._page(trunk)
            if (end := 8 + 4 * _number(page, 4, 4)) > len(page):
                break
            free |= {trunk, *(_number(page, start, 4) for start in range(8, end, 4))}
            trunk = _number(page, 0, 4)
        return free

    def _row(self, page: bytes, start: int) -> tuple[int, list[Value]]:
        length, start = _varint(page, start)
        rowid, start = _varint(page, start)
        most, least = self._size - 35, (self._size - 12) * 32 // 255 - 23
        here = length if length <= most else least + (length - least) % (self._size - 4)
        here = here if here <= most else least
        payload, following = bytearray(page[start : start + here]), _number(page, start + here, 4)
        followed = set()
        while len(payload) < length and following and following not in followed:
            followed.add(following)
            overflow = self._page(following)
            payload += overflow[4 : 4 + length - len(payload)]
            following = _number(overflow, 0, 4)
        if len(payload) != length:
            raise ValueError("the row is cut short")
        return rowid, _values(bytes(payload))


def _values(record: bytes) -> list[Value]:
    header_end, cursor = _varint(record, 0)
    start, values = header_end, list[Value]()
    while cursor < header_end:
        kind, cursor = _varint(record, cursor)
        size = (kind - 12) // 2 if kind >= 12 else (*INTEGER_BYTES, 8, 0, 0)[kind]
        values.append(_value(kind, record[start : start + size]))
        start += size
    if start != len(record):
        raise ValueError("the row is not as long as its values")
    return values


def _value(kind: int, content: bytes) -> Value:
    if kind >= 12:
        return content.decode() if kind % 2 else content
    if kind == 7:
        return float(struct.unpack(">d", content)[0])
    if kind in (8, 9):
        return kind - 8
    return int.from_bytes(content, signed=True) if kind else None


def _varint(content: bytes, start: int) -> tuple[int, int]:
    """The number, and where it ends. tau stores none that needs a ninth byte."""
    number = 0
    for end in range(start, start + 8):
        number = number << 7 | content[end] & 0x7F
        if content[end] < 0x80:
            return number, end + 1
    raise ValueError("the number is too long")


def _number(content: bytes, start: int, size: int) -> int:
    return int.from_bytes(content[start : start + size])
