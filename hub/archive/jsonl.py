"""tau's export: a header, then every record as it is stored."""

import json
import time
from collections.abc import Sequence

FORMAT, VERSION = "tau-session", 1


def to_jsonl(session: str, records: Sequence[str]) -> str:
    header = {"type": FORMAT, "version": VERSION, "session": session, "entries": len(records)}
    return "\n".join([json.dumps(header | {"exported_at": int(time.time())}), *records, ""])
