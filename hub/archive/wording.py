"""Sessions in a terminal."""

import json
from collections.abc import Iterator

from hub.archive.reading import Part, Tree, format_moment, shown
from hub.channel import Json
from hub.wording.plain import plain
from tau_core.text import clip

TITLE_CHARS = 60
TOOL_CHARS = 400  # of a call or a result
REMARKS_SHOWN = 10


def title_of(found: Json) -> str:
    words = (found["name"] or found["title"] or "untitled").split()
    return plain(clip(" ".join(words), TITLE_CHARS))


def format_session(found: Json, tree: Tree) -> Iterator[str]:
    path, *others = tree.branches()
    yield f"{plain(found['session'])}  {title_of(found)}\n"
    for entry in tree.entries(path):
        yield plain("".join(_format_entry(entry, tree)))
    if others:
        yield f"\nOther branches: {len(others)}. An export to HTML shows them.\n"


def format_as_json(found: Json, tree: Tree) -> Iterator[str]:
    """One object, whose last field is written entry by entry."""
    labels = {target: text for target, text in tree.labels.items() if target and text}
    yield json.dumps(found | {"labels": labels, "entries": []}).removesuffix("]}")
    for number, entry in enumerate(tree.entries(tree.branches()[0])):
        yield (", " if number else "") + json.dumps(entry)
    yield "]}\n"


def _format_entry(entry: Json, tree: Tree) -> Iterator[str]:
    item, label = shown(entry), tree.labels.get(entry["id"])
    if item and item.role != "hidden":
        mark = f"  [{label}]" if label else ""
        yield f"\n{item.heading}  {format_moment(entry['at'])}  {entry['id']}{mark}\n"
        for part in item.parts:
            if part.kind != "thinking":
                text = _format_part(part, item.role == "result").rstrip()
                yield "  " + text.replace("\n", "\n  ") + "\n"


def _format_part(part: Part, is_result: bool) -> str:
    if part.kind == "image":
        return f"[{part.name}]"
    if part.kind == "call":
        return f"→ {part.name} {clip(part.text, TOOL_CHARS)}"
    return clip(part.text, TOOL_CHARS) if is_result else part.text


def few(items: list[str]) -> list[str]:
    more = len(items) - REMARKS_SHOWN
    return items if more <= 0 else [*items[:REMARKS_SHOWN], f"and {more:,} more"]
