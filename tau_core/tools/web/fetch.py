"""One call of ``web_fetch``: whether the owner is asked, and the page that the model gets."""

import asyncio
from functools import partial

from yarl import URL

from tau_core.effects import Effect
from tau_core.grants import Subject
from tau_core.hosts import is_private
from tau_core.language import _
from tau_core.models.window import context_window
from tau_core.tools.files.pdf import is_pdf, pdf_to_text
from tau_core.tools.files.worker import in_worker
from tau_core.tools.tool import Reason, ToolContext, ToolError
from tau_core.tools.web.addresses import host_of, parse_url
from tau_core.tools.web.decoding import read_text
from tau_core.tools.web.download import Download, Downloader, is_text_type
from tau_core.tools.web.provenance import (
    Source,
    links_of_page,
    reason_for_fetch,
    refuse_secrets,
    site_of,
    source_of,
)
from tau_core.tools.web.readable import MAX_CHARS
from tau_core.tools.web.settings import web_settings
from tau_core.tools.web.shelf import Document, Shelf

PAGE_CHARS = 20_000


class Fetch:
    def __init__(self, context: ToolContext, shelf: Shelf, url: str, page: int) -> None:
        refuse_secrets(url)
        self._context = context
        self._shelf = shelf
        self._page = page
        self._url = parse_url(url)
        self._as_private = Subject("private_address", site_of(self._url))
        self._place = (context.turn.session.name, str(self._url))
        self._kept = shelf.get(self._place) if page > 1 else None
        self._downloader = Downloader(web_settings(context.config), context.config.env)

    async def reason_to_ask(self, may_be_private: bool) -> Reason | None:
        if self._kept and not may_be_private:
            return None
        source = await source_of(self._url, self._context.trace_so_far)
        private = Reason(_("The address may be on a private network."), self._as_private)
        if self._context.could_leak and source is Source.MODEL:
            author = _("The model wrote it after reading outside content.")
            private = Reason(f"{private.text} {author}", self._as_private)
        if may_be_private or is_private(host_of(self._url)):
            return private
        # In this order, since the look-up of a name would itself carry data out.
        if reason := await reason_for_fetch(self._url, source, self._context):
            return reason
        return private if await self._downloader.leads_to_private(self._url) else None

    async def run(self) -> str:
        document = self._kept or await self._download()
        count = len(document.pages)
        if self._page > count:
            raise ToolError(f"There is no page {self._page}; the last is {count}.")
        text = document.pages[self._page - 1]
        if not document.is_unchecked:
            self._context.trace.links += await asyncio.to_thread(links_of_page, text)
        position = f" (page {self._page} of {count})" if count > 1 else ""
        return f"{document.url}{position}\n\n{text}"

    async def _download(self) -> Document:
        context = self._context
        source = await source_of(self._url, context.trace_so_far)
        if not context.approved and await reason_for_fetch(self._url, source, context):
            # It left the shelf after the gate had looked.
            raise ToolError("That page is no longer kept. Call web_fetch again.")
        is_unchecked = context.could_leak and source is Source.MODEL and not context.approved
        before_request = partial(self._before_request, is_unchecked)
        may_be_private = context.approved or await context.holds(self._as_private)
        download = await self._downloader.get(self._url, may_be_private, before_request)
        text = await extract_text(download)
        # The gate cuts a result at as many characters as the window has tokens.
        size = min(PAGE_CHARS, context_window(context.config.role(context.turn.role)) // 2)
        pages = paginate(text, size) or ["[It has no text. It may need JavaScript, or be a scan.]"]
        document = Document(str(download.url), pages, is_unchecked)
        self._shelf.put(self._place, document)
        return document

    async def _before_request(self, is_unchecked: bool, url: URL) -> None:
        context = self._context
        if is_unchecked and await reason_for_fetch(url, Source.MODEL, context):
            raise ToolError(f"It redirects to another site. To go on, call web_fetch with {url}")
        await context.turn.record(context.key, Effect.site(host_of(url)))


async def extract_text(download: Download) -> str:
    if is_pdf(download.body[:1024]):
        return await in_worker(pdf_to_text, download.body, MAX_CHARS)
    return await in_worker(
        read_text,
        download.body,
        str(download.url),
        download.media_type,
        download.charset or "",
        is_text_type(download.media_type),
    )


def paginate(text: str, size: int) -> list[str]:
    """Pages end at a line end or a space where there is one, so that no link is cut."""
    pages, start = [], 0
    while start < len(text):
        end = start + size
        if end < len(text):
            gaps = (text.rfind(gap, start + size // 2, end) + 1 for gap in "\n ")
            end = next(filter(None, gaps), end)
        pages.append(text[start:end])
        start = end
    return pages
