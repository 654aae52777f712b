"""A response's body as text. For a worker: nested tags can cost an HTML parser minutes."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import quote, urljoin

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_CHARS = 5_000_000

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_UNSEEN = {"script", "style", "template", "svg", "iframe", "select", "dialog"}
_PARAGRAPHS = {"p", "pre", "blockquote", "table", "figure", "hr", "section", "article", "main"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_LINES = {
    *["div", "br", "tr", "li", "ul", "ol", "dl", "dt", "dd", "nav", "header", "footer", "aside"],
    *["form", "details", "summary", "caption", "figcaption", "address"],
}
_UNSAFE = re.compile(r'[\s<>"`]')


class _Page:
    """Markdown-like text, in which a link is ``its words <its URL>``."""

    def __init__(self, tree: "LexborHTMLParser", url: str) -> None:
        base = tree.css_first("base[href]")
        given = (base.attributes["href"] or "") if base else ""
        self._base = _joined(url, given)
        self._parts: list[str] = []
        self._size = 0
        self._breaks = 0  # the line ends, marker and space that the next words come after
        self._marker = self._space = ""
        self._verbatim = 0
        if title := tree.css_first("head > title"):
            self._write(title.text())
            self._breaks = 2
        for node, is_opening in _walk(tree.body):
            (self._open if is_opening else self._close)(node)
            if self._size > MAX_CHARS:
                self._parts.append("\n[The rest was cut.]")
                break

    @property
    def text(self) -> str:
        return "".join(self._parts).strip()

    def _open(self, node: "LexborNode") -> None:
        tag = node.tag or ""
        self._break_at(tag)
        if node.is_text_node:
            self._write(node.text_content or "")
        elif tag == "img":
            self._write(f" {node.attributes.get('alt') or ''} ")
        elif tag == "li" or tag in _HEADINGS:
            self._marker = _HEADINGS.get(tag, "- ")
        elif tag in ("td", "th"):
            self._space = " | "
        elif tag == "pre":
            self._put("```\n")
            self._verbatim += 1

    def _close(self, node: "LexborNode") -> None:
        tag = node.tag or ""
        if tag == "a" and (link := self._link(node.attributes.get("href") or "")):
            self._parts.append(f" <{link}>")
            self._size += len(link)
        elif tag == "li" or tag in _HEADINGS:
            self._marker = ""
        elif tag == "pre":
            self._put("```" if self._parts[-1].endswith("\n") else "\n```")
            self._verbatim -= 1
        self._break_at(tag)

    def _break_at(self, tag: str) -> None:
        if tag in _PARAGRAPHS or tag in _HEADINGS:
            self._breaks = 2
        elif tag in _LINES:
            self._breaks = self._breaks or 1

    def _write(self, text: str) -> None:
        if self._verbatim:
            self._put(text)
            return
        if text[:1].isspace():
            self._space = self._space or " "
        if words := " ".join(text.split()):
            self._put(words)
            self._space = " " if text[-1].isspace() else ""

    def _put(self, text: str) -> None:
        self._parts.append(("\n" * self._breaks or self._space) + self._marker + text)
        self._size += len(text)
        self._breaks, self._marker, self._space = 0, "", ""

    def _link(self, href: str) -> str | None:
        href = href.strip().partition("#")[0]
        link = _joined(self._base, href)
        if not (href and link.lower().startswith(("http:", "https:"))):
            return None
        return _UNSAFE.sub(lambda mark: quote(mark[0]), link)


def _joined(base: str, href: str) -> str:
    """Empty if either is no URL."""
    try:
        return urljoin(base, href)
    except ValueError:
        return ""


def _walk(root: "LexborNode | None") -> Iterator[tuple["LexborNode", bool]]:
    """Each visible node as it opens and as it closes, at any depth."""
    pending = [(root, True)] if root else []
    while pending:
        node, is_opening = pending.pop()
        if is_opening:
            if node.is_element_node and _is_unseen(node):
                continue
            pending.append((node, False))
            pending += [(child, True) for child in node.iter(include_text=True)][::-1]
        yield node, is_opening


def _is_unseen(element: "LexborNode") -> bool:
    # What is hidden "until-found" is only folded away.
    is_hidden = element.attributes.get("hidden", "until-found") != "until-found"
    return is_hidden or element.tag in _UNSEEN


def to_text(text: str, url: str, media_type: str) -> str:
    if media_type in _HTML_TYPES:
        from selectolax.lexbor import LexborHTMLParser

        return _Page(LexborHTMLParser(text), url).text
    if media_type.endswith("json"):
        with contextlib.suppress(ValueError, RecursionError):  # then it is shown as it came
            text = json.dumps(json.loads(text), ensure_ascii=False)  # no escapes in words or links
    return text
