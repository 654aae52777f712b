"""Sessions in a terminal."""

import textwrap
from collections.abc import Iterator

from hub.archive.reading import Part, Tree, shown, spell_moment
from hub.channel import Json
from hub.plain import plain

TITLE_CHARS = 60
TOOL_CHARS = 400  # of a call or a result
REMARKS_SHOWN = 10


def title_of(found: Json) -> str:
    words = (found["name"] or found["title"] or "untitled").split()
    return plain(_cut(" ".join(words), TITLE_CHARS))


def spell_entry(entry: Json, tree: Tree) -> Iterator[str]:
    item, label = shown(entry), tree.labels.get(entry["id"])
    if item and item.role != "hidden":
        mark = f"  [{label}]" if label else ""
        yield f"\n{item.heading}  {spell_moment(entry['at'])}  {entry['id']}{mark}"
        for part in item.parts:
            if part.kind != "thinking":
                yield textwrap.indent(_spell_part(part, item.role == "result").rstrip(), "  ")


def _spell_part(part: Part, is_result: bool) -> str:
    if part.kind == "image":
        return f"[{part.name}]"
    if part.kind == "call":
        return f"→ {part.name} {_cut(part.text, TOOL_CHARS)}"
    return _cut(part.text, TOOL_CHARS) if is_result else part.text


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def few(items: list[str]) -> list[str]:
    more = len(items) - REMARKS_SHOWN
    return items if more <= 0 else [*items[:REMARKS_SHOWN], f"and {more:,} more"]
