"""A session as one HTML file. It has no script and loads nothing."""

import html
from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files
from itertools import groupby

from hub.archive.reading import Part, Shown, Tree, shown, spell_moment
from hub.channel import Json
from hub.plain import plain
from tau_core.secrets import scrub

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'"


def to_html(session: str, title: str, tree: Tree) -> str:
    current, *others = tree.branches()
    others = [branch for branch in others if any(map(shown, branch))]
    forks = defaultdict(list)  # the numbers of the branches that leave each entry
    for number, branch in enumerate(others, 1):
        forks[branch[0]["parent"]].append(number)
    facts = [session, *(spell_moment(entry["at"]) for entry in current[:1])]
    facts += [f"other branches: {len(others)}"] * bool(others)
    facts += [f"damaged records left out: {len(tree.damaged)}"] * bool(tree.damaged)
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_text(title)}</title>",
        f"<style>{files(__package__).joinpath('page.css').read_text()}</style>",
        f'<main><h1 dir="auto">{_text(title)}</h1><p class="facts">{_text(" · ".join(facts))}</p>',
        *_branch(current, tree, forks),
    ]
    for number, branch in enumerate(others, 1):
        back = f'<a href="#fork-{number}">where it leaves</a>' * bool(branch[0]["parent"])
        lines += [f'<section id="branch-{number}"><h2>Branch {number} {back}</h2>']
        lines += [*_branch(branch, tree, forks), "</section>"]
    return "\n".join([*lines, "</main></html>\n"])


def _branch(branch: list[Json], tree: Tree, forks: dict[str, list[int]]) -> Iterator[str]:
    pieces = (piece for entry in branch for piece in _pieces(entry, tree, forks))
    for is_hidden, run in groupby(pieces, lambda piece: piece[0]):
        markup = "\n".join(piece for _, piece in run)
        yield _folded("Hidden from the model", markup, "hidden") if is_hidden else markup


def _pieces(entry: Json, tree: Tree, forks: dict[str, list[int]]) -> Iterator[tuple[bool, str]]:
    """The entry's markup, each piece with whether it is to be folded away."""
    item, label = shown(entry), tree.labels.get(entry["id"])
    mark = f"<mark>{_text(label)}</mark>" if label else ""
    if item:
        yield item.role == "hidden" and not mark, _entry(entry, item, mark)
    elif mark:
        yield False, f"<p>{mark}</p>"
    for number in forks.get(entry["id"], ()):
        link = f'<a href="#branch-{number}">Branch {number} leaves here</a>'
        yield False, f'<p class="fork" id="fork-{number}">{link}</p>'


def _entry(entry: Json, item: Shown, mark: str) -> str:
    parts = "".join(map(_part, item.parts))
    if item.role == "result":
        has_image = any(part.kind == "image" for part in item.parts)
        return _folded(f"{_text(item.heading)} {mark}", parts, "result", is_open=has_image)
    about = f"<small>{spell_moment(entry['at'])} · {_text(entry['id'])}</small>"
    header = f"<header><b>{_text(item.heading)}</b>{mark}{about}</header>"
    return f'<article class="{item.role}">{header}{parts}</article>'


def _part(part: Part) -> str:
    match part.kind:
        case "image":
            source = html.escape(f"data:{part.name};base64,{part.text}")
            return f'<img alt="An image" src="{source}">'
        case "thinking":
            return _folded("Thinking", f'<p dir="auto">{_text(part.text)}</p>', "thinking")
        case "call":
            return f"<pre><b>{_text(part.name)}</b> {_text(part.text)}</pre>"
        case "data":
            return f"<pre>{_text(part.text)}</pre>"
    return f'<p dir="auto">{_text(part.text)}</p>'


def _folded(summary: str, markup: str, kind: str, is_open: bool = False) -> str:
    opening = f'<details class="{kind}"{" open" * is_open}>'
    return f"{opening}<summary>{summary}</summary>{markup}</details>"


def _text(text: str) -> str:
    return html.escape(plain(scrub(text)))
