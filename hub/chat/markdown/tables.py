"""A table on a phone: in columns if they fit, else as a list."""

from itertools import zip_longest

from wcwidth import width

from hub.chat.markdown.page import Page
from hub.chat.styled import Span

PHONE_COLUMNS = 36  # of monospace text; a longer line wraps, and the columns are lost
LONGEST_LABEL = 40  # it is repeated for each row

Cell = tuple[str, list[Span]]


def write_table(page: Page, rows: list[list[Cell]]) -> None:
    """The first row holds the headings."""
    if columns := _as_columns(rows):
        page.write_styled(columns, "pre")
    else:
        _write_list(page, rows[0], rows[1:])


def _as_columns(rows: list[list[Cell]]) -> str:
    """Nothing if they are too wide, or hold what a block of code cannot: a link or a new line."""
    for text, spans in (cell for row in rows for cell in row):
        if "\n" in text or any("url" in span.details for span in spans):
            return ""
    texts = [[text for text, _spans in row] for row in rows]
    widths = [max(map(width, column)) for column in zip_longest(*texts, fillvalue="")]
    if sum(widths) + len(" | ") * (len(widths) - 1) > PHONE_COLUMNS:
        return ""

    def line(cells: list[str]) -> str:
        pairs = zip(cells, widths, strict=False)
        return " | ".join(cell + " " * (full - width(cell)) for cell, full in pairs).rstrip()

    rule = "-+-".join("-" * full for full in widths[: len(texts[0])])
    return "\n".join([line(texts[0]), rule, *map(line, texts[1:])])


def _write_list(page: Page, headings: list[Cell], rows: list[list[Cell]]) -> None:
    """A paragraph for each row, and in it a line for each cell, after its heading."""
    labels = [text if len(text) <= LONGEST_LABEL else "" for text, _spans in headings]
    for number, (text, spans) in enumerate(headings):
        is_used = labels[number] and any(row[number][0] for row in rows)
        if text and (not is_used or any(span.details for span in spans)):
            page.write_with_spans(text, spans)  # the labels would not show all of it
            page.separate(1)
            labels[number] = labels[number] or f"{text[:LONGEST_LABEL]}…"
    for row in rows:
        page.separate(2)
        for label, (text, spans) in zip(labels + [""] * len(row), row, strict=False):
            if text:
                if label:
                    page.write_styled(f"{label}:", "bold")
                    page.write(" ")
                page.write_with_spans(text, spans)
                page.separate(1)
