"""From downloaded bytes to pages of text."""

from tau_core.tools.files.pdf import is_pdf, pdf_to_text
from tau_core.tools.files.worker import in_worker
from tau_core.tools.web.decoding import read_text
from tau_core.tools.web.download import Download, is_text_type
from tau_core.tools.web.readable import MAX_CHARS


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
