"""The days and the time of day that the parts of a phrase name."""

import calendar
import re
from datetime import date, datetime, time, timedelta

from hub.services.scheduler.timing import weekday_of
from hub.services.scheduler.vocabulary import MONTHS, USUAL_HOURS, number, weekday_number
from tau_core.errors import TauError
from tau_core.language import _

Words = dict[str, str]  # the named groups of a pattern
Parts = dict[str, Words]  # by slot

USUAL_TIME = time(9)
UNLIKELY_HOURS = range(1, 6)  # few who write "at 3" mean the night


def dates(parts: Parts, today: date) -> list[date]:
    """The days that could be meant, earliest first."""
    day, period = parts.get("day", {}), parts.get("period")
    if day.keys() & {"days", "alone"}:
        raise TauError(_("That is no single day. Give a date, or start with 'every' to repeat it."))
    if period and not day.keys() & {"weekday", "nth", "of_month"}:
        raise TauError(_("Which day? Add a weekday or a date, as in next week on tuesday."))
    found = _dates(day, today)
    if period:
        found = _within(period, found, today)
    if "named" in day and weekday_number(day["named"]) != found[0].weekday():
        about = {"day": found[0], "weekday": weekday_of(found[0])}
        raise TauError(_("{day} is a {weekday}. Which day do you mean?", **about))
    return found


def _within(period: Words, days: list[date], today: date) -> list[date]:
    def periods_ahead(day: date) -> int:
        if period["unit"] == "month":
            return (day.year - today.year) * 12 + day.month - today.month
        return ((day - today).days + today.weekday()) // 7

    found = [day for day in days if periods_ahead(day) == (period["which"] == "next")]
    if not found:
        raise ValueError(f"that day does not come {period['which']} {period['unit']}")
    if period["unit"] == "month" and days[1:2] == [days[0] + timedelta(7)]:
        raise TauError(_("Which day? Add a weekday or a date, as in next week on tuesday."))
    return found


def _dates(day: Words, today: date) -> list[date]:
    if not day:
        return [today, today + timedelta(1)]
    if "relative" in day:
        return [today + timedelta(day["relative"] not in ("", "today"))]
    if "weekday" in day:
        return _weekday_dates(day, today)
    if day.keys() & {"nth", "of_month"}:
        ahead = (today + timedelta(days) for days in range(400))
        if found := [one for one in ahead if _is_that_day_of_month(one, day)]:
            return found
        raise ValueError("no month has that day")
    month, of_month = month_and_day(day)
    if "year" in day:
        century = 2000 if len(day["year"]) == 2 else 0
        return [date(century + int(day["year"]), month, of_month)]
    years = range(today.year, today.year + 9)  # reaches the next 29 February
    fitting = (year for year in years if (month, of_month) != (2, 29) or calendar.isleap(year))
    return [one for year in fitting if (one := date(year, month, of_month)) >= today]


def _is_that_day_of_month(one: date, day: Words) -> bool:
    if "month" in day and one.month != month_number(day["month"]):
        return False
    if "nth_of" in day and one.weekday() != weekday_number(day["nth_of"]):
        return False
    step, place = 7 if "nth_of" in day else 1, place_in_month(day)
    if place is None:
        return (one + timedelta(step)).month != one.month
    return (one.day - 1) // step + 1 == place


def place_in_month(day: Words) -> int | None:
    """``None`` for the last."""
    words = day.get("nth") or day["of_month"]
    return None if words in ("last", "end") else int(number(words))


def _weekday_dates(day: Words, today: date) -> list[date]:
    wanted = weekday_number(day["weekday"])
    first = today + timedelta((wanted - today.weekday()) % 7)
    second = first + timedelta(7)
    if "next" in day and wanted > today.weekday():
        about = {"weekday": weekday_of(first), "first": first, "second": second}
        raise TauError(_("Next {weekday} could be {first} or {second}. Give the date.", **about))
    return [second] if "next" in day and first == today else [first, second]


def month_number(month: str) -> int:
    return int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1


def month_and_day(day: Words) -> tuple[int, int]:
    if "either" in day:
        low, high = sorted(map(int, re.split("[/-]", day["either"])))
        if low != high and high <= 12:
            raise TauError(
                _(
                    "{written} could be day and month, or month and day. Name the month, or "
                    "write the date as 2030-01-31.",
                    written=day["either"],
                )
            )
        return low, high
    return month_number(day["month"]), int(day["day"])


def time_of_day(parts: Parts) -> time | None:
    daypart = next((words["part"] for words in parts.values() if "part" in words), "")
    if not (clock := parts.get("clock")):
        return time(USUAL_HOURS[daypart]) if daypart else None
    if "word" in clock:
        return time(0 if clock["word"] == "midnight" else 12)
    minute = int(number(clock.get("minute_word") or clock.get("minute", "0")))
    named = time(_hour(clock, daypart), minute, int(clock.get("second", 0)))
    minutes = number(clock.get("minutes", "0"))
    offset = timedelta(minutes=minutes * 60 if minutes < 1 else minutes)  # "half" is of an hour
    sign = -1 if clock.get("way") == "to" else 1
    return (datetime.combine(date(2000, 1, 1), named) + sign * offset).time()


def _hour(clock: Words, daypart: str) -> int:
    hour = int(number(clock["hour"]))
    if half := clock.get("half"):
        if not 1 <= hour <= 12:
            raise TauError(_("There is no {hour}{half}m.", hour=hour, half=half))
        return hour % 12 + (12 if half == "p" else 0)
    if daypart == "night" and (hour < 6 or hour == 12):
        raise TauError(
            _("{hour} at night falls on the next day. Name that day, and add am.", hour=hour)
        )
    if daypart:
        return hour + 12 if daypart != "morning" and hour < 12 else hour
    if hour in UNLIKELY_HOURS and not clock["hour"].startswith("0"):
        raise TauError(
            _("{hour} o'clock could be day or night. Write {hour}pm or {hour}am.", hour=hour)
        )
    return hour
