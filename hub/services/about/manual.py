"""Search tau's manual, which is read anew each time: it is small, and seldom asked for."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import tau_core
from tau_core.memory.words import query_terms
from tau_core.text import as_many_as_fit, clip

SECTIONS = 6
SECTION_CHARS = 2_500
ANSWER_CHARS = 7_000

# An owner's question is more often answered by a task's page than by the reference.
_BEST = """
    SELECT page, title, text FROM manual WHERE manual MATCH ?
    ORDER BY bm25(manual, 4, 4, 1) * CASE WHEN page GLOB 'reference/*' THEN 0.6 ELSE 1 END LIMIT ?
"""
_PACKAGE = Path(tau_core.__file__).parent
# A line that starts with "#" is a heading unless it stands in a block of code.
_HEADING_OR_CODE = re.compile(r"^```.*?^```|^#+ ([^\n]*)", re.MULTILINE | re.DOTALL)


def search_manual(query: str) -> str:
    """The best sections. Without a match, the pages' names and titles."""
    sections = list(_sections())
    terms = [f'"{term}"' for term, weight in query_terms(query).items() if weight == 1]
    words = " OR ".join(terms) or '""'
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE manual USING fts5(page, title, text, tokenize=porter)")
        db.executemany("INSERT INTO manual VALUES (?, ?, ?)", sections)
        # A word such as "model" is on most pages, and so counts for nothing unless it names one.
        on_its_page = db.execute(_BEST, (f"page: ({words})", SECTIONS // 2)).fetchall()
        found = dict.fromkeys([*on_its_page, *db.execute(_BEST, (words, SECTIONS))])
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
