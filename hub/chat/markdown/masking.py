"""Hide from the Markdown parser what it would misread, keeping every byte in its place."""

import re
from collections.abc import Callable, Iterable

Range = tuple[int, int]  # in bytes

_INSIDE = rb"(?:[^`\n]|\n(?![ \t>]*\r?\n)){1,1000}?"  # of one paragraph
_MATHS = re.compile(
    rb"\$\$%b\$\$|(?<![\w\\:])\\\(%b\\\)|(?<![\w\\:])\\\[%b\\\]" % (_INSIDE, _INSIDE, _INSIDE)
    # Prices have dollar signs too, so between single ones there must be a sign of TeX.
    + rb"|(?<![\w$\\])\$(?=[^$\n]{0,300}[\\^_])[^\s$`][^$`\n]{0,300}(?<![\s\\])\$(?![\w{(])"
)
# CommonMark wants a space or punctuation outside a mark that has punctuation inside it. Chinese,
# Japanese and Korean have no space there, so their letter is shown to the parser as punctuation.
_LETTER = r"[\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3]"
_MARK = r"(?:\*{1,3}|~~)"
_SIGN = r"[^\w\s*~]"
_LETTER_OUTSIDE_MARK = re.compile(rf"{_SIGN}{_MARK}({_LETTER})|({_LETTER})(?={_MARK}{_SIGN})")
_FULL_STOP = "。".encode()  # as many bytes as each of those letters


def mask(markdown: str, verbatim: Callable[[], Iterable[Range]]) -> tuple[bytes, list[Range]]:
    """What to parse, and where the maths is. ``verbatim`` gives the code, which stays as it is."""
    source = markdown.encode()
    if not (_MATHS.search(source) or _LETTER_OUTSIDE_MARK.search(markdown)):
        return source, []
    prose = bytearray(source)
    for start, end in verbatim():
        prose[start:end] = b"`" * (end - start)
    masked, text = bytearray(source), prose.decode()
    position = offset = 0
    for found in _LETTER_OUTSIDE_MARK.finditer(text):
        letter = found.end() - 1
        offset += len(text[position:letter].encode())
        position = letter
        masked[offset : offset + len(_FULL_STOP)] = _FULL_STOP
    maths = [formula.span() for formula in _MATHS.finditer(prose)]
    for start, end in maths:
        masked[start:end] = b"x" * (end - start)
    return bytes(masked), maths
