"""Text as the model sees it: without a BOM, and with every line ending a newline."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from tau_core.errors import TauError

HEAD_BYTES = 8192  # enough to tell what kind of file it is
MAX_LINE_CHARS = 10_000_000
BOM = "\ufeff"

_LINE_END = re.compile(r"\r\n?|\n")


def is_text(head: bytes) -> bool:
    return b"\0" not in head


def lines_of(file: BinaryIO) -> Iterator[str]:
    with io.TextIOWrapper(file, "utf-8-sig", errors="replace") as text:
        while line := text.readline(MAX_LINE_CHARS + 1):
            if len(line) > MAX_LINE_CHARS and line[-1] != "\n":
                raise TauError(f"The file has a line of more than {MAX_LINE_CHARS:,} characters.")
            yield line


def replace_once(stored: str, old: str, new: str) -> str:
    """Replace ``old`` as ``read`` shows it. All else stays, and new lines end as theirs do."""
    body = stored.removeprefix(BOM)
    shown, old = _with_newlines(body), _with_newlines(old)
    start = shown.find(old)
    if start < 0:
        raise TauError("old_text is not in the file. Read it, and copy the text exactly.")
    if shown.find(old, start + 1) >= 0:
        raise TauError("old_text is in the file more than once. Include more of what is around it.")
    start, end = _stored_index(body, start), _stored_index(body, start + len(old))
    ending = _LINE_END.search(body, start) or _LINE_END.search(body)
    new = _with_newlines(new).replace("\n", ending[0] if ending else "\n")
    mark = BOM if stored.startswith(BOM) else ""
    return mark + body[:start] + new + body[end:]


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _stored_index(stored: str, index: int) -> int:
    """Each CRLF before a place moves it on by one."""
    at = stored.find("\r\n")
    while 0 <= at < index:
        index += 1
        at = stored.find("\r\n", at + 2)
    return index
