"""The hub's log files."""

import json
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO

from hub.wording.plain import blanked
from tau_core.home import Home

STRAY_BYTES_KEPT = 64 * 2**10
FOLLOW_EVERY_S = 0.2


def log_file(home: Home) -> Path:
    return home.data / "logs" / "hub.log"


def stray_file(home: Home) -> Path:
    """Takes what bypasses logging: a plug-in's prints, and the traceback of a hang or a crash."""
    return home.data / "logs" / "stray.log"


def open_stray_file(home: Home) -> IO[bytes]:
    home.prepare()
    path = stray_file(home)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.touch(0o600)
    return path.open("a+b", buffering=0)


def take_stray_output(file: IO[bytes]) -> str:
    """Empty the file, which nobody else rotates, and give the end of what it held."""
    with suppress(OSError):
        if size := os.fstat(file.fileno()).st_size:
            end = os.pread(file.fileno(), STRAY_BYTES_KEPT, max(size - STRAY_BYTES_KEPT, 0))
            file.truncate(0)
            return end.decode(errors="replace").strip()
    return ""


def read_log(home: Home, count: int, follow: bool) -> Iterator[str]:
    """The last ``count`` records, and what no hub has moved into the log yet."""
    path = log_file(home)
    newest: deque[bytes] = deque(maxlen=count)
    with suppress(FileNotFoundError), path.with_suffix(".log.1").open("rb") as older:
        newest.extend(older)
    place = (0, 0)
    with suppress(FileNotFoundError), path.open("rb") as file:
        newest.extend(file)
        place = (os.fstat(file.fileno()).st_ino, file.tell())
    with suppress(FileNotFoundError), stray_file(home).open("rb") as stray:
        newest.extend(stray)
    for line in newest:
        yield line.decode(errors="replace").rstrip("\n")
    if follow:
        yield from _follow(path, *place)


def _follow(path: Path, inode: int, offset: int) -> Iterator[str]:
    while True:
        for name in (path.with_suffix(".log.1"), path):  # the rest of a rotated file comes first
            with suppress(FileNotFoundError), name.open("rb") as file:
                if (found := os.fstat(file.fileno()).st_ino) != inode:
                    if name != path:
                        continue
                    inode, offset = found, 0
                file.seek(offset)
                for line in file:
                    if line.endswith(b"\n"):
                        offset += len(line)
                        yield line[:-1].decode(errors="replace")
        time.sleep(FOLLOW_EVERY_S)


def format_record(line: str) -> str:
    """A record as a person reads it. Nothing in it can steer the terminal."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        record = json.loads(line)
        record.pop("logger", None)
        at = datetime.fromisoformat(record.pop("timestamp")).astimezone()
        head = f"{at:%Y-%m-%d %H:%M:%S} {record.pop('level'):<7} {record.pop('event')}"
        trace = record.pop("exception", "")
        line = " ".join([head, *(f"{key}={value!r}" for key, value in record.items())])
        line = f"{line}\n{trace}".rstrip().replace("\n", "\n    ")
    return "\n".join(map(blanked, line.split("\n")))
