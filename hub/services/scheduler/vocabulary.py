"""The English for times. In a pattern, a space stands for any white space."""

import re
import string

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
USUAL_HOURS = {"morning": 9, "afternoon": 15, "evening": 18, "night": 20}

WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)"
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WORKDAY = r"(?:week|work(?:ing)?\s*|business\s+)day"
_ORDINAL = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (?P<year>20\d\d))?"
_NAMED_DAY = rf"(?:(?P<named>{WEEKDAY}),? )?"
_DAYPART = r"(?P<part>morning|afternoon|evening|night)"
_MERIDIEM = r"\s*(?P<half>[ap])\.?m\.?"
TOMORROW = r"(?:tomm?orr?ow|tmrw?)"

_ONES = "one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES: dict[str, float] = {
    **{word: value for value, word in enumerate(f"{_ONES} {_TEENS}".split(), 1)},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    "first": 1,
    "second": 2,
    "other": 2,
    "couple": 2,
    "third": 3,
    "fourth": 4,
    "half": 0.5,
    "quarter": 0.25,
}
_ONE, _TEEN, _TEN = (words.replace(" ", "|") for words in (_ONES, _TEENS, _TENS))
NUMBER = rf"(?:(?:{_TEN})(?:[-\s](?:{_ONE}))?|{_TEEN}|{_ONE})"
_AMOUNT = (
    rf"(?:\d{{1,9}}|{NUMBER})\s+and\s+a\s+half\s+|\d{{1,9}}(?:\.\d{{1,3}})?\s*"
    rf"|(?:(?:a\s+)?(?:half|quarter|couple)(?:\s+of)?(?:\s+an?)?|{NUMBER}|an?)\s+"
)
_UNIT = (
    r"(?:seconds?|secs?|s|months?|minutes?|mins?|m|hours?|hrs?|h|days?|d|weeks?|wks?|w|years?|y"
    r"|fortnights?)(?![a-z])"
)
_TERM = rf"(?:{_AMOUNT}){_UNIT}"
_SPAN = rf"(?P<span>{_TERM}(?:,?\s*(?:and )?{_TERM}){{0,5}}(?:(?<=[hm])\d\d?| and a half)?)"
_AT = r"(?:(?:at )?(?:around|about) |at |@\s*)"
_HOUR = rf"(?P<hour>\d\d?|{NUMBER})"
_MINUTE = rf"(?:[:.h](?P<minute>\d\d)| (?P<minute_word>(?=fift|twen|thir|fort){NUMBER}))?"
_MINUTES = r"quarter|5|10|20|25|five|ten|twenty(?:[-\s]five)?"
_NTH = r"(?P<nth>first|second|third|fourth|last|[1-4](?:st|nd|rd|th))"
_OF_MONTH = rf"(?: (?:of|in) (?:(?:the|a) month|{_MONTH})| of(?= (?:every|each|next|this) ))"
_EVERY = rf"(?:every|each)(?: (?P<amount>\d{{1,9}}|{NUMBER}|other|second|third|2nd|3rd))?"
# "sun cream" is no day, and "sun at 9" is one.
_NO_DAY = r"sat nav|sun (?!(?:at|to|in the|noon|morning|afternoon|evening|night)\b)[a-z]"
_BARE_GAP = rf"(?<!day) (?!{_NO_DAY}|\w+day)"  # only between short names: "mon wed fri"
_CRON_FIELD = r"[\d*][\d*,/-]*"
_AREAS = "africa|america|antarctica|asia|atlantic|australia|etc|europe|indian|pacific"
SHORT_ZONE = r"(?:[ecmp][sd]t|[cew]es?t(?<!west)|ae[sd]t|bst|ist|jst|msk|tsi)"

# The slot that each fills, and what it looks like. The first that matches wins.
PATTERNS = (
    ("cron", r"cron (?P<line>@\w+|\S+ \S+ \S+ \S+ \S+)"),
    ("cron", rf"(?P<line>@[a-z]+ly|(?:{_CRON_FIELD} ){{3}}[\w*,/-]+ [\w*,/#-]+(?: \*)?)"),
    ("repeat", rf"(?:every|each)(?= (?:first|last|1st) {WEEKDAY}| \w+ (?:{WEEKDAY}|day) of the )"),
    ("repeat", rf"{_EVERY}(?= (?:{WEEKDAY}s?|{_WORKDAY}s?|weekends?)\b)"),
    ("repeat", rf"(?:every|each)(?= {_MONTH} \d| \d\d?(?:st|nd|rd|th) (?:of )?(?!day|week|month))"),
    ("repeat", rf"{_EVERY} {_DAYPART}"),
    ("repeat", rf"{_EVERY} (?P<unit>days?|weeks?|fortnight|months?|years?)(?: {_DAYPART})?"),
    ("repeat", r"(?:every(?=day))?(?P<unit>daily|monthly|(?<=every)day)"),
    ("repeat", r"(?P<unit>weekly|fortnightly|yearly|annually)(?= (?:on|at|to)\b|$)"),
    (
        "interval",
        rf"every (?P<span>(?:{_TERM}\s*){{1,2}}(?:(?<=h)\d\d?)?|(?:other )?{_UNIT})|hourly",
    ),
    ("start", r"(?:starting|beginning)(?: from)?|from"),
    ("shift", rf"(?:the (?=day|week))?(?:{_SPAN}|(?P<unit>day|week)) (?P<way>from|after|before)"),
    ("shift", rf"(?P<span>(?:{_AMOUNT})(?:weeks?|fortnight))(?= (?:on|today|{TOMORROW})\b)"),
    ("span", rf"(?:(?:in|after) (?:about |around )?|(?=\d)){_SPAN}(?: from now| later|'?s? time)?"),
    ("span", rf"{_SPAN} (?:from now|later)"),
    ("period", r"(?P<which>next|this) (?P<unit>week|month)"),
    ("day", rf"(?P<relative>today|{TOMORROW})(?: {_DAYPART})?"),
    ("day", rf"(?:this |to(?=night)){_DAYPART}(?P<relative>)"),
    (
        "day",
        r"(?:on |at )?(?P<iso>\d{4}-\d\d-\d\d[t\s]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?"
        r"(?:z|[+-]\d\d(?::?\d\d)?)|\d{4}-\d\d-\d\dt\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)",
    ),
    ("day", rf"(?:on )?{_NAMED_DAY}(?P<year>\d{{4}})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)"),
    ("day", rf"(?:on )?{_NAMED_DAY}(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{{4}})?"),
    ("day", r"(?:on )?(?P<either>\d\d?[/-]\d\d?)(?:[/-](?P<year>\d{4}|\d\d))?"),
    ("day", rf"(?:on )?{_NAMED_DAY}(?:the )?{_ORDINAL} (?:of )?{_MONTH}{_YEAR}"),
    ("day", rf"(?:on )?{_NAMED_DAY}{_MONTH} (?:the )?{_ORDINAL}{_YEAR}"),
    ("day", rf"(?:on )?(?:the )?{_NTH}(?: (?P<nth_of>{WEEKDAY})| day)?{_OF_MONTH}"),
    ("day", rf"(?:on the |(?=first|1st|last)){_NTH} (?P<nth_of>{WEEKDAY})(?P<alone>)"),
    ("day", rf"(?:at )?(?:the )?(?P<nth>end){_OF_MONTH}"),
    ("day", rf"(?:on )?(?:the )?(?P<of_month>\d\d?)(?:st|nd|rd|th){_OF_MONTH}"),
    (
        "day",
        rf"(?:(?:on )?(?P<named>{WEEKDAY}),? (?:the )?|on (?:the )?)"
        r"(?P<of_month>\d\d?)(?:st|nd|rd|th)",
    ),
    (
        "day",
        rf"(?:on )?(?P<days>{_WORKDAY}s?|weekends?|{WEEKDAY}(?<=day)s"
        rf"|{WEEKDAY}s?(?:(?:,\s*|,? and | & |/|-| to |{_BARE_GAP}){WEEKDAY}s?){{1,6}})"
        rf"(?: {_DAYPART})?",
    ),
    (
        "day",
        rf"(?:on |this (?:coming )?|(?P<next>next) |(?!{_NO_DAY}))"
        rf"(?P<weekday>{WEEKDAY})(?: {_DAYPART})?",
    ),
    (
        "clock",
        rf"(?:{_AT}|(?=half|quarter))(?:a )?(?P<minutes>half(?= past)|{_MINUTES})(?: minutes)? "
        rf"(?P<way>past|to) {_HOUR}(?:{_MERIDIEM})?",
    ),
    ("clock", rf"{_AT}?{_HOUR}{_MINUTE}{_MERIDIEM}"),
    ("clock", rf"{_AT}?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?"),
    ("clock", rf"{_AT}?{_HOUR} o'?clock"),
    ("clock", rf"{_AT}(?P<hour>[012]\d)(?P<minute>\d\d)"),
    ("clock", rf"(?:at |@\s*){_HOUR}{_MINUTE}"),
    ("clock", rf"{_AT}?(?:12 )?(?P<word>noon|midday|midnight)"),
    ("daypart", rf"(?:in the|at) {_DAYPART}"),
    ("zone", r"(?:utc|gmt)\s?(?P<offset>[+-](?:0?\d|1[0-4]))(?::?(?P<minute>[0-5]\d))?"),
    ("zone", rf"(?:in )?(?P<name>(?:{_AREAS})/[\w/+-]+|utc|gmt)"),
    ("zone", rf"(?P<abbreviation>{SHORT_ZONE})"),
)

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "f": 1_209_600}
_MONTHS = {"mo": 1, "y": 12}
_PLAIN = str.maketrans(
    string.ascii_uppercase + "ÇçĞğİıÖöŞşÜüÂâ’“”\xa0\u202f",
    string.ascii_lowercase + 'ccggiioossuuaa\'""  ',
)


def fold(text: str) -> str:
    """As the patterns are spelt. Each character keeps its place."""
    return text.translate(_PLAIN)


def compiled(pattern: str) -> re.Pattern[str]:
    """It takes whole words, and the gap after them."""
    return re.compile("(?:" + pattern.replace(" ", r"\s+") + r")(?:[,:]?\s+|[.!]?$)", re.ASCII)


def number(words: str) -> float:
    """The value of "7", "3rd", "forty-five", "two and a half" or "an"."""
    found = re.findall(r"[\d.]+|[a-z]+", words)
    values = [
        float(w) if w[0].isdigit() else _VALUES[w] for w in found if w[0].isdigit() or w in _VALUES
    ]
    return sum(values) if values else 1


def weekday_number(name: str) -> int:
    return WEEKDAYS.index(name[:3])


def unit_of(word: str) -> str:
    return "mo" if word.startswith("mo") else "y" if word == "annually" else word[0]


def measure(span: str) -> tuple[float, float]:
    """The months and the seconds in a span such as "1h30" or "an hour and a half"."""
    terms = [
        (number(amount), unit_of(unit))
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
    units = {unit_of(unit) for _, unit in re.findall(rf"({_AMOUNT})({_UNIT})", span)}
    return units.isdisjoint("smh") and measure(span)[1] % _SECONDS["d"] == 0
