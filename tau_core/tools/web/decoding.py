"""What a body is, and its text, by the rules that browsers follow. For a worker."""

import codecs
import re

import webencodings  # type: ignore[import-untyped]

from tau_core.errors import TauError
from tau_core.tools.web.readable import to_text

HEAD_BYTES = 1024

_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!--|(?:!doctype html|html|head|body|meta|title|div|table|p)[\s>])",
    re.IGNORECASE,
)
_XML_LABEL = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)""")
_CONTENT_LABEL = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
# Python's codecs of these names lack characters that browsers read.
_WIDER_CODECS = {"gbk": "gb18030", "euc-jp": "euc_jis_2004", "iso-2022-jp": "iso2022_jp_ext"}
_WEB_LABELS = {"cp932": "shift_jis", "cp949": "euc-kr", "cp950": "big5", "cp874": "windows-874"}


def read_text(body: bytes, url: str, media_type: str, charset: str, is_labelled_text: bool) -> str:
    if not is_labelled_text:
        media_type = _sniff(body[:HEAD_BYTES], media_type)
    text = _decode(body, [charset, *_own_labels(body, media_type)])
    return to_text(text, url, media_type)


def _sniff(head: bytes, media_type: str) -> str:
    if _BINARY.search(head) and not head.startswith(_UTF16_MARKS):
        raise TauError(f"It is {media_type}, and neither text nor a valid PDF.")
    return "text/html" if _HTML_START.match(head) else "text/plain"


def _own_labels(body: bytes, media_type: str) -> list[str]:
    labels = []
    if "html" in media_type:
        from selectolax.lexbor import LexborHTMLParser

        for meta in LexborHTMLParser(body[: 64 * HEAD_BYTES].decode("latin-1")).css("meta"):
            labels.append(meta.attributes.get("charset") or "")
            if (meta.attributes.get("http-equiv") or "").lower() == "content-type":
                labels += _CONTENT_LABEL.findall(meta.attributes.get("content") or "")
    if declared := _XML_LABEL.match(body):
        labels.append(declared[1].decode())
    # A label that could be read as ASCII is not in UTF-16, whatever it says.
    return ["utf-8" if label.lower().startswith("utf-16") else label for label in labels]


def _encoding(label: str) -> webencodings.Encoding | None:
    """Servers also send their programming language's name for one, such as ``latin-1``."""
    if known := webencodings.lookup(label):
        return known
    try:
        name = codecs.lookup(label).name
    except (LookupError, ValueError):
        return None
    return webencodings.lookup(_WEB_LABELS.get(name, name.replace("_", "-")))


def _decode(body: bytes, labels: list[str]) -> str:
    """A byte-order mark decides, and then the first label that is known."""
    labels = list(filter(None, labels))
    encoding = next(filter(None, map(_encoding, labels)), None)
    errors = "strict" if labels and not encoding else "replace"
    if encoding and encoding.name in _WIDER_CODECS:
        encoding = webencodings.Encoding(encoding.name, codecs.lookup(_WIDER_CODECS[encoding.name]))
    try:
        return str(webencodings.decode(body, encoding or webencodings.UTF8, errors)[0])
    except UnicodeDecodeError:
        raise TauError(f"Its character set, {labels[0][:40]!r}, is unknown.") from None
