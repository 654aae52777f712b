"""What ``/tree`` and ``/resume`` offer. Every choice ends in a command that could be typed."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from hub.channel import JOBS, Json
from hub.client.link import Link
from tau_core.language import _

PAGE_ROWS = 200
DEEPEST_INDENT = 8


@dataclass(frozen=True)
class Option:
    text: str
    # A further menu, or a command. One that ends in a space is left for the owner to finish.
    leads_to: "str | Callable[[], Menu]"
    margin: str = ""
    label: str = ""
    is_here: bool = False
    is_faint: bool = False


@dataclass(frozen=True)
class Page:
    options: Sequence[Option]
    total: int
    start: int = 0  # how many come before these


@dataclass(frozen=True)
class Menu:
    title: str
    read: Callable[[str, int | None], Page]  # what fits a filter: the end, or the part before that
    grows_at_end: bool = False  # so the last option is the likeliest


def menu_for(line: str, link: Link) -> Menu | None:
    match line.strip().lower():
        case "/tree":
            return Menu(_("Conversation tree"), partial(_read_tree, link), grows_at_end=True)
        case "/resume":
            return _listed(_("Resume a session"), partial(_sessions, link))
    return None


def _listed(title: str, options: Callable[[], list[Option]]) -> Menu:
    read_once = cache(options)

    def read(wanted: str, before: int | None) -> Page:
        sieve = re.compile(re.escape(wanted), re.IGNORECASE)  # casefold parts İ from i
        fitting = [o for o in read_once() if sieve.search(f"{o.label} {o.text}")]
        return Page(fitting, len(fitting))

    return Menu(title, read)


def _read_tree(link: Link, wanted: str, before: int | None) -> Page:
    place = {} if before is None else {"before": before}
    page = link.get("/tree", conversation=link.conversation, q=wanted, limit=PAGE_ROWS, **place)
    return Page([*map(_place, page["rows"])], page["total"], page["start"])


def _place(row: Json) -> Option:
    speaker = {"user": _("You"), "assistant": "tau"}.get(row["kind"])
    if row.get("extension") == JOBS:
        speaker = _("background job")
    elif row.get("extension"):
        speaker = _("extension {name}", name=row["extension"])
    text = f"{speaker}: {row['text']}" if speaker else f"({row['text']})"
    if row["elided"]:
        text = _("(elided) {text}", text=text)
    bars = "│ " * min(row["depth"], DEEPEST_INDENT)
    return Option(
        text,
        lambda: _listed(text, partial(_actions, row)),
        margin=bars[:-2] + "╭ " if row["starts_branch"] else bars,
        label=row["label"],
        is_here=row["is_leaf"],
        is_faint=row["elided"] or not row["on_path"],
    )


def _actions(row: Json) -> list[Option]:
    go = _("Go to just before it") if row["kind"] == "user" else _("Go there")
    return [
        Option(go, f"/tree {row['id']}"),
        Option(_("{go}, with a summary of what you leave", go=go), f"/tree {row['id']} summary"),
        Option(_("Fork a new session from there"), f"/fork {row['id']}"),
        Option(_("Label it"), f"/label {row['id']} "),
    ]


def _sessions(link: Link) -> list[Option]:
    return [
        Option(
            found["title"] or _("Untitled"),
            f"/resume {found['session']}",
            margin=time.strftime("%Y-%m-%d %H:%M  ", time.localtime(found["at"])),
            label=found["name"],
            is_here=found["current"],
        )
        for found in link.get("/sessions")
        if found["conversation"] == link.conversation
    ]
