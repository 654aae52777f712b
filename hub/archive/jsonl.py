"""tau's export: a header, then every record as it is stored, but for secrets."""

import json
import time
from collections.abc import Iterator
from typing import BinaryIO

from tau_core.secrets import scrub

FORMAT, VERSION = "tau-session", 1


def to_jsonl(session: str, records: BinaryIO, count: int) -> Iterator[bytes]:
    header = {"type": FORMAT, "version": VERSION, "session": session, "entries": count}
    yield json.dumps(header | {"exported_at": int(time.time())}).encode() + b"\n"
    yield from map(scrub_bytes, records)


def scrub_bytes(content: bytes) -> bytes:
    return scrub(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")
