"""The ``read`` and ``send_file`` tools."""

import asyncio
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pydantic import PositiveInt

from tau_core.concurrency import call_foreign
from tau_core.messages import Content, Image, Text, text_of
from tau_core.models.window import context_window
from tau_core.secrets import scrub
from tau_core.tools.decorator import tau_tool
from tau_core.tools.files.access import Place
from tau_core.tools.files.authorship import may_be_written
from tau_core.tools.files.images import is_image, load_picture
from tau_core.tools.files.pdf import is_pdf, label_page, load_pages
from tau_core.tools.files.settings import access_for
from tau_core.tools.files.text import HEAD_BYTES, is_text, lines_of
from tau_core.tools.files.worker import in_worker_on
from tau_core.tools.tool import ToolContext, ToolError
from tau_core.trace import links_in

PAGE_CHARS = 30_000


def page_chars(context: ToolContext) -> int:
    """How much one result may hold, so that the gate never cuts off its last line."""
    return min(PAGE_CHARS, context_window(context.config.role(context.turn.role)) * 3 // 4)


@tau_tool(tier=0)
async def read(
    context: ToolContext,
    path: str,
    offset: PositiveInt = 1,
    limit: PositiveInt | None = None,
    column: PositiveInt | None = None,
) -> list[Content]:
    """Read a text file, PDF or image. Relative paths start in the workspace.

    Args:
        offset: First line, or PDF page.
        limit: Number of lines or pages.
    """
    place, head = await asyncio.to_thread(_peek, context, path)
    span = Span(offset, limit, column or 1, page_chars(context))
    if is_pdf(head):
        content = await _read_pdf(place, span)
    elif is_image(head):
        picture = await in_worker_on(place, load_picture)
        size = Text(f"{place.name}, {picture['width']} x {picture['height']}")
        content = [size, Image(picture["media_type"], picture["data"])]
    elif is_text(head):
        content = [Text(await call_foreign(_read_text, place, span, context.cancelled))]
    else:
        raise ToolError(f"{place.name} is neither UTF-8 text, a PDF nor a common kind of image.")
    context.trace.files_read.add(place.name)
    if not await asyncio.to_thread(may_be_written, context.config.home, place):
        context.trace.links += await asyncio.to_thread(links_in, text_of(content))
    return content


@tau_tool(tier=0, brings_outside_content=False)
async def send_file(context: ToolContext, path: str, caption: str | None = None) -> str:
    """Send a file to the user's chat."""
    place, head = await asyncio.to_thread(_peek, context, path)
    if not head:
        raise ToolError(f"{path} is empty.")
    await context.tell(caption or "", place.path)
    context.trace.files_read.add(place.name)
    return "The file is on its way."


@dataclass(frozen=True)
class Span:
    """The part of a file that was asked for, in lines or pages."""

    offset: int
    limit: int | None
    column: int
    chars: int

    def take(self, units: Iterable[str], more_follow: bool = False) -> str:
        """As many of ``units``, which start at ``offset``, as fit; then how to go on."""
        taken: list[str] = []
        room, skip = self.chars, self.column - 1
        for whole in units:
            unit, skip = scrub(whole)[skip:], 0  # before cutting, which could halve a secret
            if not taken and len(unit) > room:
                rest = f"offset={self.offset}, column={self.column + room}"
                return f"{unit[:room]}\n[There is more: read on with {rest}]"
            if len(unit) > room or len(taken) == self.limit:
                more_follow = True
                break
            taken.append(unit)
            room -= len(unit)
        hint = f"\n[There is more: read on with offset={self.offset + len(taken)}]"
        return "".join(taken) + (hint if more_follow else "")


def _peek(context: ToolContext, path: str) -> tuple[Place, bytes]:
    place = access_for(context).locate(path)
    with place.open() as file:
        return place, file.read(HEAD_BYTES)


async def _read_pdf(place: Place, span: Span) -> list[Content]:
    pages = await in_worker_on(place, load_pages, span.offset, span.limit, span.chars)
    total, texts = pages["total"], pages["texts"]
    if not texts:
        raise ToolError(f"{place.name} ends at page {total}.")
    labelled = (label_page(n, total, text) for n, text in enumerate(texts, span.offset))
    text = span.take(labelled, more_follow=span.offset + len(texts) <= total)
    if picture := pages["picture"]:
        return [Text(text), Image(picture["media_type"], picture["data"])]
    hint = "" if all(texts) else "\n[To see a page without text as an image, read it with limit=1]"
    return [Text(text + hint)]


def _read_text(place: Place, span: Span, cancelled: threading.Event) -> str:
    count = 0

    def from_offset(lines: Iterable[str]) -> Iterator[str]:
        nonlocal count
        for count, line in enumerate(lines, 1):
            if cancelled.is_set():
                return
            if count >= span.offset:
                yield line

    with place.open() as file:
        text = span.take(from_offset(lines_of(file)))
    if not count:
        return "[The file is empty]"
    if count < span.offset:
        raise ToolError(f"{place.name} ends at line {count}.")
    return text + ("\n[\ufffd stands for bytes that are not UTF-8]" if "\ufffd" in text else "")
