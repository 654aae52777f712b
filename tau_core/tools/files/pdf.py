"""The text of a PDF. Only a worker loads pdfium, which is large and not thread-safe."""

from typing import Any, BinaryIO, TypedDict

from tau_core.errors import TauError
from tau_core.tools.files.images import LONGEST_SIDE, Picture, as_picture

MAX_PAGE_CHARS = 1_000_000
MAX_PAGES_AT_ONCE = 500


class Pages(TypedDict):
    total: int
    texts: list[str]
    picture: Picture | None  # of a page without text that was asked for alone


def is_pdf(head: bytes) -> bool:
    return head.lstrip().startswith(b"%PDF-")


def pdf_to_text(content: bytes, max_chars: int) -> str:
    """The start of a PDF's text, page by page. Raises a ``TauError`` that names the cause."""
    pages = load_pages(content, 1, None, max_chars)
    numbered = enumerate(pages["texts"], 1)
    return "".join(label_page(n, pages["total"], text) for n, text in numbered)[:max_chars]


def label_page(number: int, total: int, text: str) -> str:
    return f"[Page {number} of {total}{'' if text else ': no text'}]\n{text}\n"


def load_pages(source: bytes | BinaryIO, first: int, limit: int | None, chars: int) -> Pages:
    """The pages from ``first`` on, until they hold ``chars`` characters."""
    import pypdfium2  # type: ignore[import-untyped]

    try:
        document = pypdfium2.PdfDocument(source)
        pages = Pages(total=len(document), texts=[], picture=None)
        for index in range(len(document))[first - 1 :][:limit][:MAX_PAGES_AT_ONCE]:
            page = document[index]
            text = _text_of(page)
            pages["texts"].append(text)
            if limit == 1 and not text:
                scale = LONGEST_SIDE / max(page.get_size())
                pages["picture"] = as_picture(page.render(scale=scale).to_pil())
            page.close()
            if (chars := chars - len(text)) <= 0:
                break
    except pypdfium2.PdfiumError as error:
        locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        raise TauError("The PDF needs a password." if locked else "The PDF is damaged.") from None
    return pages


def _text_of(page: Any) -> str:
    letters = page.get_textpage()
    text: str = letters.get_text_range(count=min(letters.count_chars(), MAX_PAGE_CHARS))
    # pdfium puts U+FFFE where a hyphen ended a line.
    return text.replace("\r\n", "\n").replace("\ufffe", "-").strip()
