"""Find a secret in a response, as hosts commonly spell one.

Only a whole value counts. If a part did, a host that echoes would confirm guesses letter by letter.
"""

import base64
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from html.entities import codepoint2name

WINDOW_BYTES = 2**17  # a search holds the interpreter's lock, so each is kept short
MAX_BYTES_PER_BYTE = 64  # of a value, in its longest spelling

_LINE_BREAK = r"(?:\r?\n|(?:\\r)?\\n)?"
_NAMED = codepoint2name | {ord("'"): "apos"}


def redact(data: bytes, replacements: Mapping[str, str]) -> bytes:
    """``data`` with each key, however it is spelled, replaced by its value."""
    for secret in sorted(replacements, key=len, reverse=True):  # one may hold another
        reach = MAX_BYTES_PER_BYTE * len(secret.encode())
        data = replacements[secret].encode().join(_around(_pattern(secret), data, reach))
    return data


def _around(pattern: re.Pattern[bytes], data: bytes, reach: int) -> Iterator[bytes]:
    done = 0
    for start in range(0, len(data), WINDOW_BYTES):
        end = start + WINDOW_BYTES
        for found in pattern.finditer(data, max(start, done), end + reach):
            if found.start() < end:
                yield data[done : found.start()]
                done = found.end()
    yield data[done:]


@lru_cache(maxsize=32)
def _pattern(secret: str) -> re.Pattern[bytes]:
    raw = secret.encode()
    spellings = [
        r"\x00{0,3}".join(map(_escapable, secret)),  # with NULs, it is UTF-16 or UTF-32
        r"[ :]?".join(f"{byte:02x}" for byte in raw),
        *(_base64(raw, offset) for offset in range(3)),
    ]
    return re.compile("|".join(spellings).encode(), re.IGNORECASE)


def _escapable(char: str) -> str:
    """As it is, or escaped for a URL (once or twice), JSON, a program or HTML."""
    code = ord(char)
    ways = [
        re.escape(char) if char.isalnum() else rf"\\{{0,3}}{re.escape(char)}",
        f"%(?:25)?{code:02x}",
        rf"\\{{1,2}}(?:u{code:04x}|x{code:02x})",
        f"&#(?:0{{0,4}}{code}|x0{{0,4}}{code:x});",
    ]
    ways += [f"&{_NAMED[code]};"] if code in _NAMED else []
    ways += [r"\+"] if char == " " else []
    return f"(?:{'|'.join(ways)})"


def _base64(raw: bytes, offset: int) -> str:
    """Where ``offset`` bytes of its group of three come before it."""
    encoded = base64.b64encode(bytes(offset) + raw).decode()
    first, last = -(-offset * 8 // 6), (offset + len(raw)) * 8 // 6
    signs = {"+": f"(?:-|{_escapable('+')})", "/": f"(?:_|{_escapable('/')})"}
    letters = [signs.get(letter, letter) for letter in encoded[first:last]]
    shared = r"[\w+/-]?"  # a letter at either end holds bits of its neighbour too
    start, end = shared if offset else "", shared if (offset + len(raw)) % 3 else ""
    return start + _LINE_BREAK.join(letters) + end
