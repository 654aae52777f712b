"""An outline as plain text that fits one chat message."""

from hub.trees.outline import Outline, gist_of
from hub.trees.places import SHORT_ID
from hub.trees.rows import Row
from hub.trees.stamps import sent_by
from tau_core.language import _
from tau_core.sessions.entries import Entry
from tau_core.text import clip

LINES = 24
LINES_PAST_LEAF = 8
TEXT_CHARS = 48
LABEL_CHARS = 24
DEEPEST = 6


async def draw(outline: Outline) -> str:
    if not outline.rows:
        return _("Nothing matches.") if outline.query else _("This session is empty.")
    numbers = _chosen(outline)
    rows = [outline.rows[number] for number in numbers]
    lines, expected = [outline.name[: 2 * TEXT_CHARS]] if outline.name else [], 0
    for number, row, entry in zip(numbers, rows, await outline.entries(rows), strict=True):
        if number > expected:
            lines.append(_indent(row) + _("… {count:,} more", count=number - expected))
        lines.append(_line(row, entry))
        expected = number + 1
    if rest := len(outline.rows) - expected:
        lines.append(_("… {count:,} more", count=rest))
    hint = _(
        "/tree ID goes there, /tree ID summary keeps a summary of the branch you leave, "
        "and /tree find TEXT searches."
    )
    return "\n".join([*lines, "", hint])


def _chosen(outline: Outline) -> list[int]:
    """The rows around the current place. Of another branch, its ends and labels will do."""
    rows = outline.rows
    if outline.query or len(rows) <= LINES:
        return list(range(len(rows))[-LINES:])
    numbers = [
        number
        for number, row in enumerate(rows)
        if row.on_path or row.starts_branch or row.ends_branch or row.label
    ]
    here = next((at for at, number in enumerate(numbers) if rows[number].is_leaf), len(numbers))
    return (numbers[: here + 1] + numbers[here + 1 :][-LINES_PAST_LEAF:])[-LINES:]


def _indent(row: Row) -> str:
    return "│ " * min(row.depth, DEEPEST)


def _line(row: Row, entry: Entry) -> str:
    speakers = {"user": _("you"), "assistant": "tau", "tool": _("tool"), "note": _("note")}
    speaker = sent_by(entry).get("extension") or speakers.get(row.kind) or _("summary")
    indent = _indent(row)[:-2] + "├ " if row.starts_branch else _indent(row)
    parts = [
        f"{indent}{'●' if row.on_path else '○'} {row.id[:SHORT_ID]}",
        row.label and f"[{clip(row.label, LABEL_CHARS)}]",
        f"{clip(speaker, LABEL_CHARS)}: {clip(gist_of(entry), TEXT_CHARS)}",
        _("(elided)") if row.elided else "",
        _("← you are here") if row.is_leaf else "",
    ]
    return " ".join(filter(None, parts))
