"""tau's export: a header, then every record as it is stored."""

import json
import time
from collections.abc import Iterator
from typing import BinaryIO

FORMAT, VERSION = "tau-session", 1


def to_jsonl(session: str, records: BinaryIO, count: int) -> Iterator[bytes]:
    header = {"type": FORMAT, "version": VERSION, "session": session, "entries": count}
    yield json.dumps(header | {"exported_at": int(time.time())}).encode() + b"\n"
    yield from records
