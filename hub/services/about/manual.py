"""Search tau's manual, which is read anew each time: it is small, and seldom asked for."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import tau_core
from tau_core.text import as_many_as_fit, clip

SECTIONS = 6
SECTION_CHARS = 2_500
ANSWER_CHARS = 7_000
MAX_WORDS = 30
REFERENCE_WEIGHT = 0.6  # an owner's question is more often answered by a task's page

_PACKAGE = Path(tau_core.__file__).parent
# A line that starts with "#" is a heading unless it stands in a block of code.
_HEADING_OR_CODE = re.compile(r"^```.*?^```|^#+ ([^\n]*)", re.MULTILINE | re.DOTALL)


def search_manual(query: str) -> str:
    """The best sections. Without a match, the pages' names and titles."""
    sections = list(_sections())
    words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query)[:MAX_WORDS])
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE manual USING fts5(page, title, text, tokenize=porter)")
        db.executemany("INSERT INTO manual VALUES (?, ?, ?)", sections)
        found = db.execute(
            "SELECT page, title, text FROM manual WHERE manual MATCH ?"
            " ORDER BY bm25(manual, 4, 4, 1) * iif(page GLOB 'reference/*', ?, 1) LIMIT ?",
            (words or '""', REFERENCE_WEIGHT, SECTIONS),
        ).fetchall()
    if not found:
        pages = dict.fromkeys(page for page, _title, _text in sections)
        return f"Nothing matches. The manual's pages: {', '.join(pages)}."
    shown = (f"[{page}: {title}]\n{clip(text, SECTION_CHARS)}" for page, title, text in found)
    return "\n\n".join(as_many_as_fit(shown, ANSWER_CHARS))


def _sections() -> Iterator[tuple[str, str, str]]:
    packaged = _PACKAGE / "manual"
    folder = packaged if packaged.is_dir() else _PACKAGE.parent / "docs"  # in a clone
    for file in sorted(folder.rglob("*.md")):
        text = file.read_text("utf-8")
        page = str(file.relative_to(folder).with_suffix(""))
        headings = [found for found in _HEADING_OR_CODE.finditer(text) if found[1]]
        ends = [*(heading.start() for heading in headings[1:]), len(text)]
        for heading, end in zip(headings, ends, strict=False):
            if body := text[heading.end() : end].strip():
                yield page, heading[1], body
