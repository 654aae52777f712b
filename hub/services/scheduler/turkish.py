"""The Turkish for times, each form with its English. Spelt as ``vocabulary.fold`` leaves it."""

import re
from collections.abc import Iterator
from functools import cache

from hub.services.scheduler.vocabulary import MONTHS, WEEKDAYS, compiled

_WEEKDAYS = "pazartesi|sali|carsamba|persembe|cuma|cumartesi|pazar"
_MONTHS = "ocak|subat|mart|nisan|mayis|haziran|temmuz|agustos|eylul|ekim|kasim|aralik"
_ONES = "bir|iki|uc|dort|bes|alti|yedi|sekiz|dokuz"
_TENS = "on|yirmi|otuz|kirk|elli|altmis|yetmis|seksen|doksan"
_VALUES = {
    **{word: value for value, word in enumerate(_ONES.split("|"), 1)},
    **{word: 10 * value for value, word in enumerate(_TENS.split("|"), 1)},
    "dord": 4,
}
_ENGLISH = {
    **dict(zip(_WEEKDAYS.split("|"), WEEKDAYS, strict=True)),
    **dict(zip(_MONTHS.split("|"), MONTHS, strict=True)),
    "saniye": "s",
    "sn": "s",
    "dakika": "min",
    "dk": "min",
    "saat": "h",
    "sa": "h",
    "gun": "days",
    "hafta": "weeks",
    "ay": "months",
    "yil": "years",
    "sene": "years",
    "sabah": "morning",
    "aksam": "evening",
    "gece": "night",
    "bugun": "today",
    "yarin": "tomorrow",
    "ilk": "first",
    "ikinci": "second",
    "ucuncu": "third",
    "dorduncu": "fourth",
    "son": "last",
    "ve": "and",
    "bucuk": "and a half",
    "yarim": "half",
    "ceyrek": "quarter",
}

WEEKDAY = rf"(?:{_WEEKDAYS})"
MONTH = rf"(?:{_MONTHS})"
UNIT = r"(?:saniye|sn|dakika|dk|saat|sa|gun|hafta|ay|yil|sene)"
_WORD_NUMBER = rf"(?:(?:{_TENS})(?:\s?(?:{_ONES}|dord))?|{_ONES}|dord)"
NUMBER = rf"(?:\d{{1,9}}|{_WORD_NUMBER})"
_TERM = rf"(?:{NUMBER}(?: bucuk)?|yarim|ceyrek)\s*{UNIT}"
_SPAN = rf"({_TERM}(?: {_TERM}){{0,2}})"
_AT = r"'?[dt][ae]"
_HOUR = rf"(\d\d?|{_WORD_NUMBER})"
_DAYS = rf"({WEEKDAY}(?:(?:, | ve ){WEEKDAY}){{0,6}})"
DAYPART = r"(sabah|aksam|gece)(?! (?:yemeg|yarisi|kosusu|namaz))"
_NTH_DAY = rf"(ilk|ikinci|ucuncu|dorduncu|son) ({WEEKDAY})(?:s?[iu](?:nd[ae])?| gunu)?"
_OF_MONTH = r"(\d\d?)(?:'?s?[iu](?:nd[ae])?|\. gunu)"

_FORMS = (
    (rf"her ayin {_NTH_DAY}", "on the {} {} of every month"),
    (rf"her ayin {_OF_MONTH}", "on the {}th of every month"),
    (r"her ayin ilk gunu|her ay basi(?:nda)?", "on the 1st of every month"),
    (r"her ay(?:in)? son(?:u|unda| gunu)", "on the last day of every month"),
    (r"(?:her )?hafta\s?ici(?: her gun| gunleri)?|hafta\s?icleri|her is gunu", "weekdays"),
    (r"her hafta\s?sonu|hafta\s?sonlari", "weekends"),
    (rf"her {_DAYS}(?: gunu| gunleri)?", "every {}"),
    (rf"{_DAYS}(?: gunleri|l[ae]r[iu])", "every {}"),
    (rf"(?:her )?({NUMBER}|yarim) ({UNIT}){_AT} bir", "every {} {}"),
    (rf"her ({NUMBER}) ({UNIT})(?:{_AT})?", "every {} {}"),
    (r"her\s?(dakika|saat|gun|hafta|ay|yil|sene|sabah|aksam|gece)", "every {}"),
    (r"(sabah|aksam|gece)l[ae]r[iu]", "every {}"),
    (r"gun\s?asiri", "every other day"),
    (r"saat basi", "@hourly"),
    (rf"{_SPAN} (?:sonra(?:ya)?|icinde)", "in {}"),
    (rf"({NUMBER}\s*(?:dakika|dk))'?y[ae]", "in {}"),
    (r"obur\s?gun|yarindan sonra(?:ki gun)?", "the day after tomorrow"),
    (r"haftaya (bugun|yarin)", "a week from {}"),
    (rf"(?:haftaya|(?:gelecek|onumuzdeki) hafta) ({WEEKDAY})(?: gunu)?", "next week on {}"),
    (r"(?:gelecek|onumuzdeki) hafta", "next week"),
    (r"haftaya", "in 1 week"),
    (rf"(?:gelecek|onumuzdeki) ayin {_OF_MONTH}", "next month on the {}th"),
    (rf"(?:gelecek|onumuzdeki) ({WEEKDAY})(?: gunu)?", "next {}"),
    (rf"ayin {_NTH_DAY}", "on the {} {} of the month"),
    (rf"ayin {_OF_MONTH}", "on the {}th"),
    (r"ay(?:in)? sonu(?:nda)?", "end of the month"),
    (r"(bugun|yarin) (sabah|aksam)a(?! (?:karsi|dogru|kadar))", "{} {}"),
    (r"(bugun|yarin)", "{}"),
    (rf"bu {DAYPART}", "this {}"),
    (rf"(\d\d?) ({MONTH})(?: (20\d\d))?(?:{_AT}| gunu)?", "{} {} {}"),
    (rf"(\d\d?\.\d\d?\.\d{{4}}){_AT}", "{}"),
    (rf"(?:bu )?({WEEKDAY})(?: gunu)?(?! alisveris)", "on {}"),
    (r"ogle(?:den)? sonra(?:si)?", "in the afternoon"),
    (r"ogle(?:n|yin)?(?= (?:saat )?(?:12|[123])(?:[:.']|[dt]e))", "in the afternoon"),
    (r"ogle(?:n|yin)", "at noon"),
    (r"gece yarisi(?:nda)?", "at midnight"),
    (rf"{DAYPART}(?:i|si|leyin)?", "in the {}"),
    (rf"(?:saat )?{_HOUR} bucuk(?:ta)?", "at {}:30"),
    (rf"(?:saat )?{_HOUR}'?y?[iu] (ceyrek|{NUMBER}) gec(?:e|erken)", "at {1} past {0}"),
    (rf"(?:saat )?{_HOUR}'?y?[ae] (ceyrek|{NUMBER}) (?:kala|var)", "at {1} to {0}"),
    (rf"(?:saat )?(\d\d?[:.]\d\d|(?!onda|birde){NUMBER}){_AT}", "at {}"),
    (r"(\d\d?(?:[:.]\d\d)?) (?:gibi|civari(?:nda)?|sularinda)", "at {}"),
    (rf"saat (\d\d?[:.]\d\d|{NUMBER})(?:{_AT}| gibi| civari(?:nda)?)?", "at {}"),
)


def readings(text: str) -> Iterator[tuple[str, str]]:
    """The English for each form that ``text`` starts with, and the text after it."""
    for pattern, english in _patterns():
        if found := pattern.match(text):
            yield english.format(*map(_translate, found.groups(""))).strip(), text[found.end() :]


def _translate(words: str) -> str:
    def digits(number: re.Match[str]) -> str:
        return str(sum(_VALUES[word] for word in re.findall("|".join(_VALUES), number[0])))

    words = re.sub(rf"\b{_WORD_NUMBER}", digits, words)
    return re.sub("[a-z]+", lambda word: _ENGLISH.get(word[0], word[0]), words)


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    return [(compiled(pattern), english) for pattern, english in _FORMS]
