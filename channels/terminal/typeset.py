"""Set the parts of a conversation as styled rows of a given width."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Literal

from prompt_toolkit.styles import Style
from prompt_toolkit.utils import get_cwidth

from hub.wording.plain import plain

Row = list[tuple[str, str]]  # pieces of (style, text)
Kind = Literal[
    "user",
    "relayed",
    "reply",
    "tool",
    "result",
    "fault",
    "notice",
    "error",
    "question",
    "aside",
    "diff",
]

# The terminal's own palette, so that light and dark themes both work.
STYLE = Style.from_dict(
    {
        "prompt": "ansicyan bold",
        "user": "bold",
        "quiet": "dim",
        "code": "ansicyan",
        "error": "ansired",
        "question": "ansiyellow",
        "added": "ansigreen",
        "completion-menu": "bg:default fg:default",
        "completion-menu.completion.current": "bg:default ansicyan bold noreverse",
        "completion-menu.meta.completion": "bg:default fg:default dim",
        "completion-menu.meta.completion.current": "bg:default fg:default nodim",
        "scrollbar.background": "bg:default",
    }
)
PROMPT_MARK = "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} "

# The margin of the first row and of later ones, the margin's style, and the text's.
_LOOKS: dict[Kind, tuple[str, str, str, str]] = {
    "user": (PROMPT_MARK, "  ", "class:prompt", "class:user"),
    "relayed": ("┆ ", "┆ ", "class:quiet", ""),  # in the owner's place, but not their words
    "tool": ("• ", "", "class:quiet", "class:quiet"),
    "result": ("  └ ", "", "class:quiet", "class:quiet"),
    "fault": ("  └ ", "", "class:quiet", "class:error"),
    "notice": ("", "", "", ""),
    "diff": ("", "", "", ""),
    "aside": ("", "", "", "class:quiet"),
    "error": ("", "", "", "class:error"),
    "question": ("│ ", "│ ", "class:question", ""),
}
_ONE_ROW = ("tool", "result", "fault")
_DIFF_STYLES = {"+": "class:added", "-": "class:error", "@": "class:quiet"}

_FENCE = re.compile(r"^[ \t]*(`{3,}+(?!.*`)|~{3,})(.*)", re.MULTILINE)
_HEADING = re.compile(r"#{1,6} +")
_HANGING = re.compile(r" *(?:[-*+>] +|\d{1,3}[.)] +)?")
_INLINE = re.compile(r"`([^`]+)`|(?<![\w*])\*\*([^*\s`](?:[^*`]*[^*\s`])?)\*\*(?![\w*])")
_WORD = re.compile(r"[^ ]+| +")


@dataclass(frozen=True)
class Block:
    kind: Kind
    text: str
    label: str = ""  # where it comes from, if not from this window

    def is_apart_from(self, previous: "Block | None") -> bool:
        """Whether an empty row goes between the two."""
        if self.kind == "tool":
            return previous is None or previous.kind not in _ONE_ROW
        return self.kind not in _ONE_ROW


def typeset(block: Block, width: int) -> Iterator[Row]:
    if block.label:
        yield [("class:quiet", shorten(block.label, width))]
    if block.kind == "reply":
        yield from _markdown(block.text, width)
        return
    margin, later_margin, margin_style, style = _LOOKS[block.kind]
    room = width - len(margin)
    if block.kind in _ONE_ROW:
        yield [(margin_style, margin), (style, shorten(block.text, room))]
        return
    for line in _lines(block.text):
        if block.kind == "diff":
            style = "bold" if line.startswith(("--- ", "+++ ")) else _DIFF_STYLES.get(line[:1], "")
        # What is approved or compared is shown to the last space.
        for row in _wrap([(style, line)], room, keep_spaces=block.kind in ("question", "diff")):
            yield [(margin_style, margin), *row]
            margin = later_margin


def typeset_end(reply: str, width: int, height: int) -> list[Row]:
    """The last rows of a reply, at a cost that hardly depends on its length."""
    cut = max(0, len(reply) - 2 * width * height)
    line_start = reply.rfind("\n", 0, cut) + 1
    start = max(line_start, cut - cut % (width * height) - width * height)
    fence = reduce(_fence_after, _FENCE.finditer(reply, 0, line_start), "")
    rows = list(_markdown(reply[start:], width, fence))[-height:]
    return [part for row in rows for part in _wrap(row, width, keep_spaces=True)][-height:]


def shorten(text: str, width: int) -> str:
    """One row, with an ellipsis where the rest is left out."""
    line = plain(" ".join(text.split()))
    if _width(line) <= width:
        return line
    line = line[:width]
    while line and _width(line) >= width:
        line = line[:-1]
    return line + "…"


def clip(row: Row, width: int) -> Row:
    """As much of ``row`` as fits on one."""
    pieces = [(style, plain(re.sub(r"\s", " ", text))) for style, text in row]
    clipped: Row = []
    for style, text in pieces:
        if _width(text) > width:
            return [*clipped, (style, shorten(text, width))] if width else clipped
        clipped.append((style, text))
        width -= _width(text)
    return clipped


def _lines(text: str) -> list[str]:
    return plain(text).expandtabs(4).strip("\n").split("\n")


def _fence_after(fence: str, line: re.Match[str]) -> str:
    """The marks of the open code block. Only as many of the same, and no words, close it."""
    marks, words = line.groups()
    if not fence:
        return marks
    return "" if marks.startswith(fence) and not words.strip() else fence


def _markdown(text: str, width: int, fence: str = "") -> Iterator[Row]:
    """Code and tables are left for the terminal to wrap, so that they can be copied as they are."""
    for line in _lines(text):
        if (found := _FENCE.match(line)) and (after := _fence_after(fence, found)) != fence:
            fence = after
            yield [("class:quiet", line)]
        elif fence:
            yield [("class:code", line)]
        elif line.startswith("|"):
            yield [("", line)]
        elif heading := _HEADING.match(line):
            yield from _wrap(_inline(line[heading.end() :], "bold"), width)
        else:
            hanging = _HANGING.match(line)
            indent = min(hanging.end() if hanging else 0, width // 2)
            for number, row in enumerate(_wrap(_inline(line[indent:], ""), width - indent)):
                yield [("", " " * indent if number else line[:indent]), *row]


def _inline(line: str, style: str) -> Row:
    styles = (style, f"{style} class:code", "bold")
    return [(styles[n % 3], text) for n, text in enumerate(_INLINE.split(line)) if text]


def _wrap(line: Row, width: int, keep_spaces: bool = False) -> Iterator[Row]:
    if _row_width(line) <= width:
        yield line
        return
    row: Row = []
    used = 0
    for word in _words(line):
        size = _row_width(word)
        if used + size > width and word[0][1][0] == " " and not keep_spaces:
            used = width
            continue
        if row and used + size > width >= size:
            yield row
            row, used = [], 0
        for style, text in word:
            for piece in [text] if used + size <= width else text:
                if row and used + _width(piece) > width:
                    yield row
                    row, used = [], 0
                _extend(row, style, piece)
                used += _width(piece)
    yield row


def _words(line: Row) -> Iterator[Row]:
    """Runs of spaces and of other characters; the style may change within one."""
    word: Row = []
    for style, text in line:
        for piece in _WORD.findall(text):
            if word and " " in (piece[0], word[0][1][0]):
                yield word
                word = []
            word.append((style, piece))
    if word:
        yield word


def _extend(row: Row, style: str, text: str) -> None:
    if row and row[-1][0] == style:
        text = row.pop()[1] + text
    row.append((style, text))


def _row_width(row: Row) -> int:
    return _width(row[0][1]) if len(row) == 1 else sum(_width(text) for _, text in row)


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(map(get_cwidth, text))
