"""The English for times. In a pattern, a space stands for any white space."""

import re

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
USUAL_HOURS = {"morning": 9, "afternoon": 15, "evening": 18, "night": 20}

WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)"
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_ORDINAL = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (?P<year>20\d\d))?"
_NAMED_DAY = rf"(?:(?P<named>{WEEKDAY}),? )?"
_DAYPART = r"(?P<part>morning|afternoon|evening|night)"
_MERIDIEM = r"\s*(?P<half>[ap])\.?m\.?"

_NUMBERS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "ten": 10}
_AMOUNT = rf"\d{{1,9}}(?:\.\d{{1,3}})?\s*|(?:half an?|{'|'.join(_NUMBERS)})\s+"
_UNIT = (
    r"(?:seconds?|secs?|s|months?|minutes?|mins?|m|hours?|hrs?|h|days?|d|weeks?|w|years?|y)"
    r"(?![a-z])"
)
_TERM = rf"(?:{_AMOUNT}){_UNIT}"
_SPAN = rf"(?P<span>{_TERM}(?:,?\s*(?:and )?{_TERM}){{0,5}}(?:(?<=[hm])\d\d?| and a half)?)"
# "sun cream" is no day, and "sun at 9" is one.
_NO_DAY = r"sat nav|sun (?!(?:at|to|in the|noon|morning|afternoon|evening|night)\b)[a-z]"
_CRON_FIELD = r"[\d*][\d*,/-]*"
_AREAS = "Africa|America|Antarctica|Asia|Atlantic|Australia|Etc|Europe|Indian|Pacific"

# The slot that each fills, and what it looks like. The first that matches wins.
PATTERNS = (
    ("cron", r"cron (?P<line>@\w+|\S+ \S+ \S+ \S+ \S+)"),
    ("cron", rf"(?P<line>@[a-z]+ly|(?:{_CRON_FIELD} ){{3}}[\w*,/-]+ [\w*,/#-]+(?: \*)?)"),
    ("day", rf"(?:every|each) (?P<every>day|weekday|weekend|week(?! on))(?: {_DAYPART})?"),
    ("day", r"(?P<every>daily)|(?:on )?(?P<plural>weekdays|weekends)"),
    ("day", rf"(?:every|each) {_DAYPART}(?P<every>)"),
    (
        "day",
        rf"(?:every week on|every|each) "
        rf"(?P<every>{WEEKDAY}s?(?:(?:,\s*|,? and |-| to ){WEEKDAY}s?){{0,6}})(?: {_DAYPART})?",
    ),
    ("day", rf"(?:every month|monthly)(?: on(?: the)? {_ORDINAL})?(?P<monthly>)"),
    ("interval", rf"every (?:(?P<amount>\d{{1,9}}|other)\s*)?(?P<unit>{_UNIT})|hourly"),
    ("span", rf"(?:in |(?=\d)){_SPAN}(?: from now)?"),
    ("day", rf"(?P<relative>today|tomorrow|(?:the )?day after tomorrow)(?: {_DAYPART})?"),
    ("day", rf"(?:this |to(?=night)){_DAYPART}(?P<relative>)"),
    (
        "day",
        r"(?:on |at )?(?P<iso>\d{4}-\d\d-\d\d[T\s]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?"
        r"(?:Z|[+-]\d\d(?::?\d\d)?)|\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)",
    ),
    ("day", rf"(?:on )?{_NAMED_DAY}(?P<year>\d{{4}})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)"),
    ("day", rf"(?:on )?{_NAMED_DAY}(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{{4}})?"),
    ("day", r"(?:on )?(?P<either>\d\d?[/-]\d\d?)(?:[/-](?P<year>\d{4}|\d\d))?"),
    ("day", rf"(?:on )?{_NAMED_DAY}(?:the )?{_ORDINAL} (?:of )?{_MONTH}{_YEAR}"),
    ("day", rf"(?:on )?{_NAMED_DAY}{_MONTH} {_ORDINAL}{_YEAR}"),
    ("day", r"on the (?P<of_month>\d\d?)(?:st|nd|rd|th)"),
    (
        "day",
        rf"(?:on |this |(?P<next>next) |(?!{_NO_DAY}))"
        rf"(?P<weekday>{WEEKDAY})(?: {_DAYPART})?",
    ),
    ("clock", rf"(?:at )?(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))?{_MERIDIEM}"),
    ("clock", r"(?:at )?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?"),
    ("clock", r"at (?P<hour>\d\d?)(?:[.h](?P<minute>\d\d))?(?: o'?clock)?"),
    ("clock", r"(?:at )?(?P<word>noon|midnight)"),
    ("daypart", rf"(?:in the|at) {_DAYPART}"),
    ("zone", rf"(?:in )?(?P<name>(?:{_AREAS})/[\w/+-]+|UTC(?:[+-][\d:]+)?|GMT)"),
    ("zone", r"(?P<abbreviation>[ECMP][SD]T|CES?T|BST)"),
)

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_MONTHS = {"mo": 1, "y": 12}


def unit_of(word: str) -> str:
    return "mo" if word.lower().startswith("mo") else word[0].lower()


def measure(span: str) -> tuple[float, float]:
    """The months and the seconds in a span such as "1h30" or "an hour and a half"."""
    span = re.sub(r"\s+", " ", span.lower())
    terms = [
        (0.5 if "half" in amount else float(_NUMBERS.get(amount.strip(), amount)), unit_of(unit))
        for amount, unit in re.findall(rf"({_AMOUNT})({_UNIT})", span)
    ]
    last_unit = terms[-1][1]
    if span.endswith("half"):
        terms.append((0.5, last_unit))
    elif bare := re.search(r"\d+$", span):
        terms.append((int(bare[0]), "m" if last_unit == "h" else "s"))
    return (
        sum(amount * _MONTHS.get(unit, 0) for amount, unit in terms),
        sum(amount * _SECONDS.get(unit, 0) for amount, unit in terms),
    )


def counts_whole_days(span: str) -> bool:
    """Such a span follows the calendar, and keeps the time of day when the clocks change."""
    units = {unit_of(unit) for _, unit in re.findall(rf"({_AMOUNT})({_UNIT})", span.lower())}
    return units.isdisjoint("smh") and measure(span)[1] % _SECONDS["d"] == 0
