"""Find the words that say when in what someone typed, and take all of them or none."""

import re
from collections.abc import Iterator
from datetime import time
from functools import cache

from hub.services.scheduler import leftovers, turkish, vocabulary
from hub.services.scheduler.dates import Parts, Words, time_of_day
from hub.services.scheduler.repeating import repeats
from hub.services.scheduler.resolving import resolve
from hub.services.scheduler.timing import Timing
from tau_core.errors import TauError
from tau_core.language import _

LONGEST_PHRASE_CHARS = 120
CHECKED_CHARS = 10_000  # an entry holds no more

_OPENING = r"\s*(?:(?:please|lütfen)\s+)?(?:(?:me|bana)\s+)?"
_CLOSING = r"(?:[\s,](?:please|lütfen|hatırlat|hatirlat)){1,2}[.!]?$"
_LINK = r"[\s,]*(?:[:–—-]\s+)?(?:(?:me\s+)?(?:to|that)\s+|bana\s+)?"
_QUOTED = r'"[^"]*"'
_SUN_IN_THE_SKY = r"(?:the|some|of|morning|evening)\s+sun\b"
# Amid a text, "2m" or "friday" alone is more likely a part of it.
_STARTS_A_PHRASE = r"(?:at|on|in|every|next|this|today|tonight|tomorrow|\w+ weeks? from)\b"


def read_time(phrase: str, zone: str, now: float) -> Timing:
    """``phrase`` says when, and nothing else."""
    if phrase.startswith("cron "):
        return Timing.repeating(phrase.removeprefix("cron "), zone, now)
    parts, rest = _scan(vocabulary.fold(phrase).strip(), {})
    if rest or not parts:
        raise TauError(
            _(
                "I cannot read '{phrase}' as a time. Try {examples}.",
                phrase=phrase[:64],
                examples=_examples(),
            )
        )
    return resolve(parts, zone, now)


def read_time_of_day(phrase: str) -> time | None:
    """``None`` unless ``phrase`` names a time of day and nothing else."""
    parts, rest = _scan(vocabulary.fold(phrase).strip(), {})
    return None if rest or parts.keys() - {"clock", "daypart"} else time_of_day(parts)


def read_request(words: str, zone: str, now: float) -> tuple[Timing, str]:
    """When and what, from "in 10m tea" or "me to call Ada tomorrow at 9"."""
    words = re.sub(_CLOSING, "", _without(_OPENING, words).rstrip(), flags=re.I).rstrip()
    plain = re.sub(_QUOTED, lambda quoted: '"' * len(quoted[0]), vocabulary.fold(words))
    parts, rest = _scan(plain, {})
    start = len(plain) - len(rest)
    if parts:
        leading = parts
        parts, end = _scan_end(plain, start, parts)
        before, after = slice(0, 0), slice(start, end)
        if parts != leading:
            _check(words, plain, after, slice(0, 0), parts)
    else:
        parts, before, after = _scan_inside(plain)
    _check(words, plain, before, after, parts)
    text = _without(_LINK, f"{words[before].rstrip()} {words[after]}".strip()).rstrip(",")
    if re.fullmatch(_QUOTED, vocabulary.fold(text)):
        text = text[1:-1]
    return resolve(parts, zone, now), text


def _check(words: str, plain: str, before: slice, after: slice, parts: Parts) -> None:
    head, tail, typed_head, typed_tail = (
        re.sub(r"\s+", " ", text[piece], flags=re.ASCII)[:CHECKED_CHARS]
        for text in (plain, words)
        for piece in (before, after)
    )
    if found := leftovers.find(head, tail, parts):
        raise TauError(
            _(
                "I cannot make '{words}' part of the time, so nothing is set. Say all of the time "
                "first ({examples}). If those words belong to the text, put the text in "
                "double quotes.",
                words=(typed_head + typed_tail)[slice(*found)][:64],
                examples=_examples(),
            )
        )


def _scan_end(plain: str, start: int, known: Parts) -> tuple[Parts, int]:
    """Add the longest ending that says what ``known`` leaves open, and give where it starts."""
    if not {"day", "clock"} <= known.keys():
        for place, lead in _word_starts(plain, max(start, len(plain) - LONGEST_PHRASE_CHARS)):
            parts, rest = _scan(plain[place:].rstrip(".!"), known)
            if not rest and parts != known and not re.match(_SUN_IN_THE_SKY, lead + plain[place:]):
                added = parts.keys() - known.keys()
                is_news = repeats(known) and "relative" in parts.get("day", {})  # "the news today"
                if re.fullmatch(rf"{leftovers.OWNER} ", lead) or "span" in added or is_news:
                    break
                return parts, place
    return known, len(plain)


def _scan_inside(plain: str) -> tuple[Parts, slice, slice]:
    """The phrase that ends the text, or else the first within it, and the text around that."""
    end = len(plain)
    for place, lead in _word_starts(plain, max(0, len(plain) - LONGEST_PHRASE_CHARS)):
        parts, rest = _scan(plain[place:].rstrip(".!"), {})
        if parts and not rest and not re.match(_SUN_IN_THE_SKY, lead + plain[place:]):
            return parts, slice(0, place), slice(end, end)
    for place, lead in _word_starts(plain[:LONGEST_PHRASE_CHARS], 0):
        text = plain[place:]
        is_clear = re.match(_STARTS_A_PHRASE, text) or next(turkish.readings(text), None)
        if is_clear and not re.fullmatch(rf"{leftovers.OWNER} ", lead):
            parts, rest = _scan(text, {})
            if parts:
                return parts, slice(0, place), slice(end - len(rest), end)
    raise TauError(_("Say when, such as {examples}.", examples=_examples()))


def _word_starts(text: str, first: int) -> Iterator[tuple[int, str]]:
    """Each place where a word starts, and the word before it."""
    for gap in re.compile(r"\s+").finditer(text, first):
        yield gap.end(), text[: gap.start()].rpartition(" ")[2] + " "


def _scan(text: str, known: Parts) -> tuple[Parts, str]:
    """Take parts off the start of ``text``, in any order and one for each slot."""
    parts = known
    while step := _take_turkish(text, parts) or _take(text, parts):
        parts, text = step
    return parts, text


def _take(text: str, parts: Parts) -> tuple[Parts, str] | None:
    for slot, words, rest in _matches(text):
        if slot in parts or not _fits(slot, words, parts):
            continue
        is_whole = slot == "repeat" and words.keys() & {"unit", "part"}
        if is_whole or slot not in ("start", "shift", "repeat"):
            return parts | {slot: words}, rest
        # These lead up to a day or a time, and are nothing without it.
        following, more, after = next(_matches(rest), ("", {}, ""))
        if slot == "start" and following == "day":
            return parts | {slot: more}, after
        if slot == "repeat" and following == "day":
            return parts | {slot: words}, rest
        if slot == "shift" and following in ("day", "clock") and following not in parts:
            return parts | {slot: words}, rest
    return None


def _take_turkish(text: str, parts: Parts) -> tuple[Parts, str] | None:
    for english, rest in turkish.readings(text):
        found = parts
        while english and (step := _take(english, found)):
            found, english = step
        if not english:
            return found, rest
    return None


def _matches(text: str) -> Iterator[tuple[str, Words, str]]:
    for slot, pattern in _patterns():
        if found := pattern.match(text):
            words = {name: said for name, said in found.groupdict().items() if said is not None}
            yield slot, words, text[found.end() :]


def _fits(slot: str, words: Words, parts: Parts) -> bool:
    """What cannot add to the time so far is the start of the text: "in 10m Friday's report"."""
    if slot == "zone":
        return bool(parts)
    if slot in ("interval", "cron"):
        return not parts
    if slot in ("span", "shift"):
        return parts.keys() <= {"clock", "daypart"}
    if "span" in parts:
        return slot in ("clock", "daypart") and vocabulary.counts_whole_days(parts["span"]["span"])
    if slot == "start":
        return repeats(parts) and not parts.keys() & {"interval", "cron"}
    if slot == "repeat" or words.get("days", "").endswith("s"):
        return not parts.keys() & {"interval", "cron", "shift", "period"}
    if slot == "period" and repeats(parts):
        return False
    return not parts.keys() & {"interval", "cron"}


def _examples() -> str:
    return _("in 10m, at 9pm, tomorrow 9:00, friday at 9, 2030-01-31 14:00, every weekday 8:00")


def _without(start: str, text: str) -> str:
    return re.sub(f"^{start}", "", text, flags=re.IGNORECASE)


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    return [(slot, vocabulary.compiled(pattern)) for slot, pattern in vocabulary.PATTERNS]
