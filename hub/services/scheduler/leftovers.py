"""Find words about time that were not understood, and that may change the time that was.

A text may speak of times too ("the Friday report"). So words count only if they touch the
phrase, ask for a repetition or an end, or say what the phrase leaves open.
"""

import difflib
import re
import zoneinfo
from collections.abc import Iterator
from functools import cache

from hub.services.scheduler import turkish, vocabulary
from hub.services.scheduler.dates import Parts
from hub.services.scheduler.repeating import repeats
from hub.services.scheduler.vocabulary import SHORT_ZONE, TOMORROW

_FULL_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAY = rf"(?:{'|'.join(_FULL_DAYS)}|weekday|weekend|weeknight|workday)"
_MONTH = r"(?:(?:jan|febr)uary|march|april|may|june|july|august|(?:septem|octo|novem|decem)ber)"
_DATE = rf"(?:{_MONTH}|{'|'.join(vocabulary.MONTHS)}|sept) \d\d?(?:st|nd|rd|th)?"
_COUNT = rf"(?:\d+|{vocabulary.NUMBER}|an?|a few|a couple of|several|half an?)"
_LONG_UNIT = r"(?:day|week|fortnight|month|year)s?"
_UNIT = rf"(?:{_LONG_UNIT}|(?:minute|min|hour|hr)s?)"
_DAYPART = r"(?:morning|afternoon|evening|night)"
_CLOCK = r"(?:\d\d?(?:[:.]\d\d)? ?[ap]\.?m|\d\d?:\d\d|\d\d? ?o'?clock|noon|midday|midnight)"
_EVENT = r"(?:breakfast|lunch|dinner|supper|work|school|bed|sunrise|sunset|dawn|dusk|daybreak)"
_DAY = rf"(?:today|tonight|{TOMORROW}|{_WEEKDAY}s?|{_DATE}|\d\d?(?:st|nd|rd|th))"
_TIME = rf"(?:{_DAY}|{vocabulary.WEEKDAY}|{_MONTH}|{_UNIT}|{_DAYPART}|{_CLOCK}|\d\S*)"
_TURKISH_DAY = rf"(?:bugun|yarin|haftaya|{turkish.WEEKDAY}|\d\d? {turkish.MONTH})"
_ODD_RATE = r"(?:nightly|quarterly|bi-?(?:weekly|monthly))"
_HOUR = r"(?:[01]?\d|2[0-4])(?:[.:]?[0-5]\d)?"

# Such a word makes the time after it a part of the text: "a table for friday".
OWNER = r"(?:about|after|before|by|for|from|of|until|till|the|an?|my|our|your|their|is|are|due)"

_AFTER_THE_PHRASE = (
    r"(?:after|before|until|till|through|except|unless|excluding|ago|earlier|later|onwards?)",
    r"during|(?:when|whenever|while|once|as soon as) (?:i|we)(?:'\w+)?",
    rf"{_COUNT} {_UNIT} (?:from (?:now|{_DAY})|later)|eastern|pacific",
    rf"(?:and|or|but|not|to|-|between|from|starting|ending|every|each|next|last|this|on|in|of)"
    rf" (?:(?:not|the|at|on|other|next|a) )*{_TIME}",
    rf"(?:at|around|about) (?:half|quarter|{_TIME})",
    rf"(?:(?:the|an?|at|in|on|or|so|of|next|early|late|ish|[ecmp]t|{_COUNT}|{_TIME}) ){{1,6}}to",
    rf"(?:the )?{_LONG_UNIT} (?:after|before)|or (?:so|{vocabulary.NUMBER})",
    r"(?:ile|ve|veya) \d\S*",
    rf"week(?! \d)|fortnight|[ap]\.?m|ish|o'?clock|and a half|{SHORT_ZONE}",
    r"(?:once|sonra|kadar|itibaren|haric|bucuk|ceyrek)(?! [a-z]+ (?:is|are)\b)",
)
_BEFORE_THE_PHRASE = (
    r"(?:after|before|by|for|from|of|the|until|till|except|between|and|or|not|than|within)",
    r"(?:next|last|every|each|other|past|half|quarter|early|late|mid|starting)",
    rf"(?<!for ){_COUNT} {_LONG_UNIT}",
    r"(?:her|gelecek|gecen|onumuzdeki|ertesi|veya|ya da)(?= *$)(?<!her)",
)
_ANYWHERE = (
    rf"(?:and|or|again|also) (?:at|on|in) {_TIME}(?<!may)",
    rf"(?:{_COUNT} times|twice|once) (?:an?|per) {_UNIT}",
    rf"{_COUNT} {_UNIT} (?:before|earlier|ahead|in advance|beforehand)",
    r"\w+ saatiyle|seneye",
    rf"{turkish.NUMBER} {turkish.UNIT} (?:once|evvel)",
    rf"(?:gunde|haftada|ayda) {turkish.NUMBER} (?:kez|kere|defa)",
)
_IF_ONCE = (
    rf"(?:every|each) (?:(?:other|{_COUNT}) )?(?:{_UNIT}|{_WEEKDAY}|{_DAYPART})",
    rf"(?:everyday|hourly|daily|weekly|fortnightly|monthly|yearly|annually|{_ODD_RATE})\W*$",
    rf"^ ?{_ODD_RATE}",
    rf"on {_WEEKDAY}s",
    rf"her ?(?:{turkish.UNIT}|{turkish.WEEKDAY}|sabah|aksam|gece)",
    rf"{turkish.NUMBER} {turkish.UNIT}[dt][ae] bir",
)
_IF_REPEATING = (
    rf"(?:until|till|through|except|excluding|but not|starting|ending|between|only)"
    rf" (?:(?:on|the|at|next|end of|from) )*{_TIME}",
    rf"for (?:the next )?{_COUNT} {_LONG_UNIT}",
    rf"{_COUNT} times\W*$",
    rf"from {_TIME} (?:to|until|till|on|onwards?)",
    rf"(?:on|at) {_WEEKDAY}s",
    rf"(?:{_TURKISH_DAY}|\d|hafta ?sonu|ay sonu)\S* (?:kadar|haric|disinda|itibaren|arasi\w*)",
    rf"{turkish.NUMBER} (?:gun|hafta|ay) boyunca|bu (?:hafta|ay)|mesai saatleri\w*",
    rf"during (?:\w+ ){{0,2}}(?:hours|{_LONG_UNIT})",
)
_IF_NO_DAY = (
    rf"(?:on )?(?:{_WEEKDAY}|today|tonight|{TOMORROW}|{_DATE}|\d\d?\w* (?:of )?{_MONTH})",
    rf"on (?:{vocabulary.WEEKDAY}|\d\d?[./]\d\S*|\d\d?\w* (?:{'|'.join(vocabulary.MONTHS)}))",
    rf"(?:at the end|on the \w+ \w+) of (?:the|this|next) month|{_COUNT} {_UNIT} from",
    rf"on the \d\d?(?:st|nd|rd|th)(?! floor)|\d{{4}}-\d\d-\d\d|(?:next|this) {_TIME}",
    rf"in (?:{_MONTH}|{_COUNT} {_UNIT})",
    r"on (?:christmas|easter|new year|halloween|thanksgiving|payday|\S+ birthday)",
    rf"(?:bugun|yarin|haftaya|obur gun|hafta ?sonu|{turkish.WEEKDAY} gunu)",
    rf"yarina|(?!pazara){turkish.WEEKDAY}y?[ae]",  # "pazara" is also "to the market"
    rf"\d\d? {turkish.MONTH}\S*",
    rf"{turkish.NUMBER} {turkish.UNIT} sonra|bayramda|yilbasinda",
)
_IF_NO_CLOCK = (
    rf"(?:(?:at|after|before|by|around|until) )?{_CLOCK}|(?:at|after|before|by|around) {_HOUR}",
    rf"(?:after|before) {_EVENT}|(?:at )?(?:lunch|dinner|bed) ?time|first thing",
    rf"at {_EVENT}(?<!work)(?<!school)|(?:in the|early|late) {_DAYPART}",
    r"eod|cob|end of (?:the )?day|close of business",
    r"(?:aksam|ogle) ?(?:ustu|uzeri)|(?:sabaha|oglene?|ogleye|aksama) (?:karsi|dogru)|aksama",
    r"(?:ogle|mesai|is|okul) (?:arasi|tatili|bitimi|cikisi|sonu)(?:nd[ae])?|saat yarimda",
    r"saat \d\S*|\d\d?(?:[.:]\d\d)?'?[dt][ae]n?",
    r"(?:yemek|kahvalti|is|okul|ogle)[dt][ae]n (?:sonra|once)",
)


def find(before: str, after: str, parts: Parts) -> tuple[int, int] | None:
    """Where they are in ``before + after``, the text around the phrase."""
    for pattern in _next_to_phrase(parts, _AFTER_THE_PHRASE, is_after=True):
        if found := re.match(rf"(?:{pattern})(?![\w'])", after):
            return len(before), len(before) + found.end()
    for pattern in _next_to_phrase(parts, _BEFORE_THE_PHRASE, is_after=False):
        if found := re.search(rf"(?<![\w'])(?:{pattern})(?=,? *$)", before):
            return found.span()
    text = before + after
    for pattern in _in_text(parts):
        for found in re.finditer(rf"(?<![\w'/:.-])(?:{pattern})(?![\w'/-])", text):
            lead = text[max(0, found.start() - 12) : found.start()]
            if pattern not in _IF_NO_DAY + _IF_NO_CLOCK or not re.search(rf"\b{OWNER} $", lead):
                return found.span()
    for found in re.finditer(r"\b(?:(?:new|los|hong|sao) )?\w+(?= time\b)", text):
        if found[0] in _places():
            return found.start(), found.end() + len(" time")
    return None if _has_day(parts) else _misspelt_day(text)


def _next_to_phrase(parts: Parts, always: tuple[str, ...], is_after: bool) -> Iterator[str]:
    yield from always
    clock = parts.get("clock", {})
    if not _has_clock(parts):
        yield _HOUR if is_after else r"[01]?\d|2[0-4]"
    elif is_after and clock.keys() == {"hour"}:
        yield r"[0-5]\d"
    if is_after and any("part" in words for words in parts.values()):
        yield turkish.DAYPART
    if is_after and clock:
        yield _CLOCK
    if is_after and "span" in parts and vocabulary.counts_whole_days(parts["span"]["span"]):
        yield rf"{_WEEKDAY}|{turkish.WEEKDAY}"
    if not _has_day(parts):
        yield rf"{_WEEKDAY}|{_TURKISH_DAY}|\d\d?(?:st|nd|rd|th)"
    if "day" in parts and "relative" not in parts["day"] and not repeats(parts):
        yield "weekly|fortnightly|yearly|annually"
    if not is_after and parts.keys() <= {"clock"}:
        yield _DAYPART


def _in_text(parts: Parts) -> Iterator[str]:
    yield from _ANYWHERE
    yield from _IF_REPEATING if repeats(parts) else _IF_ONCE
    if not _has_day(parts):
        yield from _IF_NO_DAY
    if not _has_clock(parts):
        yield from _IF_NO_CLOCK


def _has_day(parts: Parts) -> bool:
    return bool(parts.keys() & {"day", "span", "cron", "interval", "repeat"})


def _has_clock(parts: Parts) -> bool:
    if "span" in parts and not vocabulary.counts_whole_days(parts["span"]["span"]):
        return True
    return bool(parts.keys() & {"clock", "cron", "interval"}) or "iso" in parts.get("day", {})


@cache
def _places() -> set[str]:
    """Whose time someone may mean."""
    cities = (name.rpartition("/")[2].lower() for name in zoneinfo.available_timezones())
    return {"uk", "us", "his", "her", "their", *(city.replace("_", " ") for city in cities)}


def _misspelt_day(text: str) -> tuple[int, int] | None:
    days = (*_FULL_DAYS, "tomorrow")
    for word in re.finditer(r"\b[a-z]{3,8}(?:ay|ya|dy|ow|ro)\b", text):
        if word[0] not in days and difflib.get_close_matches(word[0], days, cutoff=0.8):
            return word.span()
    return None
