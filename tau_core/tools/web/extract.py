"""From downloaded bytes to pages of text."""

import codecs

from tau_core.tools.files.pdf import is_pdf, pdf_to_text
from tau_core.tools.files.worker import in_worker
from tau_core.tools.tool import ToolError
from tau_core.tools.web.download import PDF_TYPES, Download
from tau_core.tools.web.readable import MAX_CHARS, to_text


async def extract_text(download: Download) -> tuple[str, frozenset[str]]:
    """The text, and the links that take part of their path or query from its own URL."""
    if is_pdf(download.body[:1024]):
        return await in_worker(pdf_to_text, download.body, MAX_CHARS), frozenset()
    if download.media_type in PDF_TYPES:
        raise ToolError(f"It is {download.media_type}, and neither text nor a valid PDF.")
    try:
        charset = codecs.lookup(download.charset).name if download.charset else ""
    except (LookupError, ValueError):
        raise ToolError(f"Its character set, {download.charset!r}, is unknown.") from None
    text, inherited = await in_worker(
        to_text, download.body, str(download.url), download.media_type, charset
    )
    return text, frozenset(inherited)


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
