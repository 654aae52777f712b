"""Count JSON's values before it is parsed, since two bytes of it can take hundreds in memory."""

import re

from tau_core.errors import TauError

MAX_SHAPED_VALUES = 10_000
MAX_FREE_VALUES = 600_000  # where any JSON may come: more than fit in the longest message

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def limit_values(data: bytes, most: int, what: str = "body") -> None:
    if len(data) > most:
        bare = _STRING.sub(b"", data, count=2 * most + 1)  # a value has at most a key and a text
        if sum(map(bare.count, (b",", b"[", b"{"))) > most:
            raise TauError(f"{what}: it holds more than {most:,} JSON values.")
