"""Markdown as styled text. Only markup goes: what has no style in Telegram stays as written."""

import re
from collections.abc import Iterator
from typing import Any

import pyromark

from channels.telegram.page import Page
from channels.telegram.styled import Span

_OPTIONS = pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
_STYLES = {
    "BlockQuote": "blockquote",
    "CodeBlock": "pre",
    "Emphasis": "italic",
    "Heading": "bold",
    "Image": "text_link",
    "Link": "text_link",
    "Strikethrough": "strikethrough",
    "Strong": "bold",
}
_BLOCKS = {"BlockQuote", "CodeBlock", "Heading", "HtmlBlock", "List", "Paragraph", "Rule", "Table"}
_NOT_MARKUP = re.compile(rb"[^\s*_~`#=+:|<>!\[\\-]")
_NUMBER = re.compile(rb"[\s>]*(\d+[.)])")
_LANGUAGE = re.compile(r"[\w+#.-]{1,32}")
# One link that Telegram refuses, such as to a host without a dot, costs a message all its styles.
_WEB_ADDRESS = re.compile(
    r"https?://[\w-]+(\.[\w-]+)+\.?(:[1-9][0-9]{0,4})?([/?#]\S{0,2000})?", re.IGNORECASE
)
_TABLE_RULE = re.compile(r"[|: \t-]+")
_CELLS_PER_CHAR = 2
_DEEPEST_INDENT = 8
_WIDEST_PADDING = 40

_Event = tuple[str, Any, int, int]  # kind, value, and its range in the source's bytes


def render(markdown: str) -> tuple[str, list[Span]]:
    return _Renderer(markdown).run()


def _options(markdown: str) -> pyromark.Options:
    """The parser fills up short rows, so a wide table can cost far more than its text."""
    columns = max((rule.count("|") for rule in _TABLE_RULE.findall(markdown)), default=0)
    if columns * len(markdown.splitlines()) > _CELLS_PER_CHAR * len(markdown):
        return _OPTIONS
    return _OPTIONS | pyromark.Options.ENABLE_TABLES


def _tagged(item: Any) -> tuple[str, Any]:
    return (item, None) if isinstance(item, str) else next(iter(item.items()))


def _keeping_references(parsed: str, written: str) -> str:
    """``&lt;`` stays as it is."""
    return written if written.startswith("&") else parsed


class _Renderer:
    def __init__(self, markdown: str) -> None:
        self._source = markdown.encode()
        self._events: Iterator[_Event] = (
            (*_tagged(event), place["start"], place["end"])
            for event, place in pyromark.events_with_range(markdown, options=_options(markdown))
        )
        self._page = Page()
        self._read = 0  # the source is accounted for up to here
        self._styles: list[tuple[Span | None, str]] = []  # of open tags, with text for their end
        self._list_depth = 0

    def run(self) -> tuple[str, list[Span]]:
        for kind, value, start, end in self._events:
            if kind == "Start":
                self._recover(start)
                self._start(*_tagged(value), start, end)
            elif kind == "End":
                self._end(_tagged(value)[0], end)
            else:
                self._recover(start)
                self._leaf(kind, value, start, end)
        self._recover(len(self._source))
        return self._page.finish()

    def _recover(self, position: int) -> None:
        """Show words that the parser passed over, such as the definition of a link."""
        if skipped := self._skipped_words(position):
            self._page.separate(1)
            self._page.write(skipped + "\n")

    def _skipped_words(self, position: int) -> str:
        has_words = _NOT_MARKUP.search(self._source, self._read, position)
        skipped = self._source[self._read : position].decode().strip() if has_words else ""
        self._read = max(self._read, position)
        return skipped

    def _start(self, tag: str, fields: Any, start: int, end: int) -> None:
        if tag in _BLOCKS:
            self._separate_block()
        if tag == "Table":
            self._page.write_styled(_align(self._table_rows()), "pre")
            self._separate_block()
            return
        if self._is_literal(tag, fields, start, end):
            self._skip_element()
            self._page.write(self._take(start, end))
            return
        details, ending = {}, ""
        if tag == "List":
            self._list_depth += 1
        elif tag == "Item":
            self._start_item(start, end)
        elif tag in ("Link", "Image"):
            details = {"url": fields["dest_url"]}
            ending = fields["title"] and f" ({fields['title']})"
        elif tag == "CodeBlock" and _LANGUAGE.fullmatch(language := _tagged(fields)[1] or ""):
            details = {"language": language}
            self._read = self._source.find(language.encode(), start, end) + len(language.encode())
        span = self._page.open(_STYLES[tag], details) if tag in _STYLES else None
        self._styles.append((span, ending))

    def _end(self, tag: str, end: int) -> None:
        if tag in ("Link", "Image"):
            self._read = end
        self._recover(end)
        span, ending = self._styles.pop()
        self._page.close(span)
        self._page.write(ending)
        if tag == "List":
            self._list_depth -= 1
        if tag in _BLOCKS:
            self._separate_block()

    def _leaf(self, kind: str, value: Any, start: int, end: int) -> None:
        written = self._take(start, end)
        if kind == "Code":
            self._page.write_styled(value, "code")
        elif kind == "Rule":
            self._separate_block()
            self._page.write("⸻")
            self._separate_block()
        elif kind == "TaskListMarker":
            self._page.write("☑ " if value else "☐ ")
        elif kind in ("SoftBreak", "HardBreak"):
            self._page.write("\\\n" if written.startswith("\\") else "\n")
        else:  # text and HTML
            self._page.write(_keeping_references(value, written))

    def _is_literal(self, tag: str, fields: Any, start: int, end: int) -> bool:
        """Whether this reads as markup only by accident, or cannot be styled without loss."""
        opening = self._source[start : start + 3]
        if tag == "Strong":
            return opening.startswith(b"__") or self._follows_operand(start)  # __init__, 2**8
        if tag == "Emphasis":
            return self._follows_operand(start) or opening[1:2] in b"./"  # 2*3*4, *.py
        if tag == "Strikethrough":
            return not opening.startswith(b"~~")  # ~5 to ~10
        if tag in ("Link", "Image"):
            return self._page.is_open("text_link") or not _WEB_ADDRESS.fullmatch(fields["dest_url"])
        return False

    def _follows_operand(self, position: int) -> bool:
        before = self._source[position - 1 : position]
        return before.isalnum() or before == b")"

    def _start_item(self, start: int, end: int) -> None:
        indent = "   " * min(self._list_depth - 1, _DEEPEST_INDENT)
        if number := _NUMBER.match(self._source, start, end):
            self._read = number.end()
        self._page.write_marker(f"{indent}{number[1].decode() if number else '•'} ")

    def _table_rows(self) -> list[list[str]]:
        rows: list[list[str]] = []
        for kind, value, start, end in self._events:
            tag = _tagged(value)[0]
            if tag == "Table":
                break
            if tag == "TableCell":
                rows[-1].append(self._cell_text())
            elif kind == "Start":
                self._read = start
                rows.append([])
            elif surplus := self._skipped_words(end):  # cells beyond the last heading
                rows[-1].append(surplus.strip("| "))
        return rows

    def _cell_text(self) -> str:
        """A table is a block of code, in which nothing else can be styled."""
        pieces = []
        for kind, value, start, end in self._events:
            if kind == "End":
                if value == "TableCell":
                    break
            elif kind != "Start":
                pieces.append(_keeping_references(value, self._take(start, end)))
            else:
                tag = _tagged(value)[0]
                if tag in ("Link", "Image") or self._is_literal(tag, None, start, end):
                    self._skip_element()
                    pieces.append(self._take(start, end))
        return "".join(pieces)

    def _skip_element(self) -> None:
        depth = 1
        while depth:
            kind = next(self._events)[0]
            depth += (kind == "Start") - (kind == "End")

    def _take(self, start: int, end: int) -> str:
        self._read = max(self._read, end)
        return self._source[start:end].decode()

    def _separate_block(self) -> None:
        self._page.separate(1 if self._list_depth else 2)


def _align(rows: list[list[str]]) -> str:
    columns = zip(*rows, strict=False)
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in columns]

    def line(cells: list[str]) -> str:
        padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=False)]
        return " | ".join(padded + cells[len(widths) :]).rstrip()

    rule = "-+-".join("-" * width for width in widths)
    return "\n".join([line(rows[0]), rule, *map(line, rows[1:])])
