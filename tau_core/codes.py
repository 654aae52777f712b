"""Numbers, addresses and codes in a text, and how to know them again in another spelling."""

import re
import unicodedata
from urllib.parse import unquote

SHORTEST = 4  # a PIN, or one group of a longer number
PIECE = 6  # of a longer code, so many characters in a row give it away

_GROUP = r"[a-z]*\d[a-z\d]*"
_CODE = re.compile(rf"(?<![a-z\d]){_GROUP}(?:[ ./_-]{_GROUP})*")
_COMMON = re.compile(r"(?:19|20)\d\d|[a-z]{2,}\d")  # a year, or the like of "python3"
_ONLINE = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]+|(?<=://)[\w.-]+/[\w/.~-]+")
_LABELLED = re.compile(
    r"\b(?:password|passphrase|passcode|pin|cvv|cvc|code|reference|sifre|parola|kod)[a-z]{0,4}"
    r"(?: is | ?[:=] ?)(\S{3,})"
)
_STREET = re.compile(
    r"\b([a-z]{3,} ?(?:street|road|avenue|lane|strasse|caddesi|sokak|sokagi|mahallesi|bulvari))\b"
)
# A house number stands before or after a name.
_HOUSE = re.compile(
    r"\b(?=(\d{1,3}[A-Za-z]?),? ([A-Z][a-z]{2,})|([A-Z][a-z]{2,}),? (?:No\W{1,2})?(\d{1,3})\b)"
)
# So does the number in "Windows 11". Only the rest of the line, or a heading, tells them apart.
_ABOUT_A_PLACE = re.compile(
    r"\b(?:live|living|home|house|flat|apartment|apt|office|moved|deliver|resid|ev(?:im?)?\b|otur"
    r"|daire|rue\b|via\b|calle|(?:st|rd|ave|cad|sok|mah)\b|(?!19|20)\d{4}\b|\d{5}\b)"
    r"|add?res|street|road|avenue|lane|strasse|cadde|sokak|sokagi|mahalle|bulvar|\bno\W{1,2}\d",
    re.I,
)
_LINE = re.compile(r"^(?:(?:#.*|.*:)\s*\n)?.+", re.M)
_DIGIT_NAMES = (
    "zero one two three four five six seven eight nine",
    "sifir bir iki uc dort bes alti yedi sekiz dokuz",
)
_SPELT_OUT = {"at": "", "dot": ""} | {
    name: str(digit) for names in _DIGIT_NAMES for digit, name in enumerate(names.split())
}


def digits_in(query: str) -> str:
    return re.sub(r"\D", "", _unspelt(query))


def gives_away(query: str, private: str, known: str, digits_before: str = "") -> bool:
    """Whether ``query`` holds a number, address or code of ``private`` that is not in ``known``.

    ``digits_before`` are those of earlier queries, which this one may continue.
    """
    digits = digits_in(query)
    spellings = ["".join(_words(unquote(query))), _unspelt(query)]
    sent = {piece for piece in _pieces(private) if _is_in(piece, spellings, digits_before, digits)}
    told = "".join(_words(known))
    told_digits = re.sub(r"\D", "", told)
    if any(piece not in told and piece not in told_digits for piece in sent):
        return True
    words, told_words = set(_words(unquote(query))), set(_words(known))
    places = "\n".join(filter(_ABOUT_A_PLACE.search, _LINE.findall(_plain(private))))
    houses = ({part.lower() for part in found if part} for found in _HOUSE.findall(places))
    return any(house <= words and not house <= told_words for house in houses)


def _is_in(piece: str, spellings: list[str], digits_before: str, digits: str) -> bool:
    if piece.isdecimal():
        return piece in digits_before[1 - len(piece) :] + digits
    return any(piece in spelling for spelling in spellings)


def _pieces(text: str) -> set[str]:
    text = _plain(text).casefold()
    named = (found for kind in (_ONLINE, _LABELLED, _STREET) for found in kind.findall(text))
    pieces = {name for found in named if len(name := "".join(_words(found))) >= SHORTEST - 1}
    for code in set(_CODE.findall(text)):
        groups = [group for group in _words(code) if not _COMMON.fullmatch(group)]
        if not groups:
            continue
        whole = "".join(_words(code))
        pieces |= {group for group in (*groups, whole) if SHORTEST <= len(group) < PIECE}
        for row in (whole, re.sub(r"\D", "", whole)):
            windows = (row[at : at + PIECE] for at in range(len(row) - PIECE + 1))
            pieces |= {window for window in windows if not window.isalpha()}
    return pieces


def _unspelt(query: str) -> str:
    return "".join(_SPELT_OUT.get(word, word) for word in _words(unquote(query)))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _plain(text).casefold())


def _plain(text: str) -> str:
    """Without accents and invisible marks, and with the digits of every script as 0 to 9."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKD", text).replace("\u0131", "i").replace("ß", "ss")
    shown = (char for char in text if unicodedata.category(char) not in ("Mn", "Cf"))
    return "".join(str(unicodedata.decimal(char, char)) for char in shown)
