"""Turn the parts of a phrase into one exact timing, or say why they do not name one."""

import calendar
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from hub.services.scheduler import vocabulary
from hub.services.scheduler.timing import MAX_YEARS_AHEAD, Timing, too_far, weekday_of, zone_named
from hub.services.scheduler.vocabulary import MONTHS, USUAL_HOURS, WEEKDAY, WEEKDAYS
from tau_core.errors import TauError
from tau_core.language import _

Words = dict[str, str]  # the named groups of a pattern
Parts = dict[str, Words]  # by slot

USUAL_TIME = time(9)
UNLIKELY_HOURS = ("1", "2", "3", "4", "5")  # few who write "at 3" mean the night

_WEEK_PARTS = {"": "*", "day": "*", "daily": "*", "weekday": "1-5", "weekend": "0,6"}


def resolve(parts: Parts, zone: str, now: float) -> Timing:
    if "zone" in parts:
        if short := parts["zone"].get("abbreviation"):
            raise TauError(
                _("{name} is only an offset. Name the zone, such as America/New_York.", name=short)
            )
        zone = zone_named(parts["zone"]["name"])
    here = datetime.fromtimestamp(now, ZoneInfo(zone))
    try:
        if line := _cron_line(parts, here):
            return Timing.repeating(line, zone, now)
        times = [moment.timestamp() for moment in _candidates(parts, here)]
    except OverflowError:
        raise too_far() from None
    except ValueError as error:
        raise TauError(_("There is no such date or time: {cause}.", cause=error)) from None
    return Timing.once(next((at for at in times if at > now), times[0]), zone, now)


def _cron_line(parts: Parts, here: datetime) -> str | None:
    if "cron" in parts:
        return parts["cron"]["line"]
    if "interval" in parts:
        return _interval_line(parts["interval"], here)
    day = parts.get("day", {})
    if not day.keys() & {"every", "plural", "monthly"}:
        return None
    clock = _time_of_day(parts) or USUAL_TIME
    if "monthly" in day:
        number = int(day.get("day", here.day))
        return f"{clock.minute} {clock.hour} {'L' if number == 31 else number} * *"  # the last
    days = day.get("every", day.get("plural", "")).lower().removesuffix("s")
    if days == "week":
        days = WEEKDAYS[here.weekday()]
    days = re.sub(r"\s+to\s+", "-", days)
    named = re.sub(rf"({WEEKDAY})s?", lambda name: name[0][:3], days).replace("-sun", "-7")
    weekdays = _WEEK_PARTS.get(days) or re.sub(r"(?:,|\s|and)+", ",", named)
    return f"{clock.minute} {clock.hour} * * {weekdays}"


def _interval_line(words: Words, here: datetime) -> str:
    amount = int(words.get("amount", "1").lower().replace("other", "2"))
    unit = vocabulary.unit_of(words.get("unit", "h"))
    if unit == "m" and amount % 60 == 0:
        amount, unit = amount // 60, "h"
    if unit == "s" or not amount:
        raise TauError(_("Once a minute is the most."))
    if unit == "m" and 60 % amount == 0:
        return f"*/{amount} * * * *"
    if unit == "h" and 24 % amount == 0:
        hours = "*" if amount == 1 else f"{here.hour % amount}-23/{amount}"
        return f"{here.minute} {hours} * * *"
    raise TauError(
        _(
            "An interval must divide an hour or a day evenly. Otherwise name the days, "
            "as in every monday 9:00, or give a cron line."
        )
    )


def _candidates(parts: Parts, here: datetime) -> Iterator[datetime]:
    """The moments that the phrase could mean, earliest first. The first to come is meant."""
    day, clock = parts.get("day", {}), _time_of_day(parts)
    if "span" in parts:
        yield _after(parts["span"]["span"], clock, here)
    elif "iso" in day:
        moment = datetime.fromisoformat(day["iso"].upper())
        yield moment if moment.tzinfo else moment.replace(tzinfo=here.tzinfo)
    else:
        if day and parts.get("clock", {}).get("word", "").lower() == "midnight":
            raise TauError(
                _("Midnight could be the start or the end of that day. Try 0:00 or 23:59.")
            )
        for one in _dates(day, here.date()):
            yield datetime.combine(one, clock or USUAL_TIME, here.tzinfo)


def _after(span: str, clock: time | None, here: datetime) -> datetime:
    months, seconds = vocabulary.measure(span)
    if months > 12 * MAX_YEARS_AHEAD:
        raise too_far()
    if months % 1:
        raise TauError(_("Part of a month has no fixed length. Count in days or weeks."))
    if months:
        year, month = divmod(here.year * 12 + here.month - 1 + int(months), 12)
        last_day = calendar.monthrange(year, month + 1)[1]
        here = here.replace(year, month + 1, min(here.day, last_day))
    if vocabulary.counts_whole_days(span):
        return datetime.combine(here + timedelta(0, seconds), clock or here.time(), here.tzinfo)
    if clock:
        raise TauError(_("That names two times. Give either a delay or a time of day."))
    return datetime.fromtimestamp(here.timestamp() + seconds, here.tzinfo)


def _dates(day: Words, today: date) -> list[date]:
    if not day:
        return [today, today + timedelta(1)]
    if "relative" in day:
        word = day["relative"].lower()
        days = 2 if "after" in word else 1 if "tomorrow" in word else 0
        return [today + timedelta(days)]
    if "weekday" in day:
        return _weekday_dates(day, today)
    if "of_month" in day:
        ahead = (today + timedelta(days) for days in range(63))  # holds the next 31st
        if found := [one for one in ahead if one.day == int(day["of_month"])]:
            return found
        raise ValueError("no month has that day")
    month, number = _month_and_day(day)
    if "year" in day:
        century = 2000 if len(day["year"]) == 2 else 0
        found = [date(century + int(day["year"]), month, number)]
    else:
        years = range(today.year, today.year + 9)  # reaches the next 29 February
        fitting = (year for year in years if (month, number) != (2, 29) or calendar.isleap(year))
        found = [one for year in fitting if (one := date(year, month, number)) >= today]
    if "named" in day and _weekday_number(day["named"]) != found[0].weekday():
        raise TauError(
            _(
                "{day} is a {weekday}. Which day do you mean?",
                day=found[0],
                weekday=weekday_of(found[0]),
            )
        )
    return found


def _weekday_dates(day: Words, today: date) -> list[date]:
    wanted = _weekday_number(day["weekday"])
    first = today + timedelta((wanted - today.weekday()) % 7)
    second = first + timedelta(7)
    if "next" in day and wanted > today.weekday():
        raise TauError(
            _(
                "Next {weekday} could be {first} or {second}. Give the date.",
                weekday=weekday_of(first),
                first=first,
                second=second,
            )
        )
    return [second] if "next" in day and first == today else [first, second]


def _weekday_number(name: str) -> int:
    return WEEKDAYS.index(name[:3].lower())


def _month_and_day(day: Words) -> tuple[int, int]:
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
    month = day["month"]
    return int(month) if month.isdigit() else MONTHS.index(month[:3].lower()) + 1, int(day["day"])


def _time_of_day(parts: Parts) -> time | None:
    daypart = (parts.get("daypart") or parts.get("day", {})).get("part", "").lower()
    if not (clock := parts.get("clock")):
        return time(USUAL_HOURS[daypart]) if daypart else None
    if "word" in clock:
        return time(12 if clock["word"].lower() == "noon" else 0)
    written, half = clock["hour"], clock.get("half", "").lower()
    hour = int(written)
    if half:
        if not 1 <= hour <= 12:
            raise TauError(_("There is no {hour}{half}m.", hour=hour, half=half))
        hour = hour % 12 + (12 if half == "p" else 0)
    elif daypart == "night" and (hour < 6 or hour == 12):
        raise TauError(
            _("{hour} at night falls on the next day. Name that day, and add am.", hour=hour)
        )
    elif daypart:
        if daypart != "morning" and hour < 12:
            hour += 12
    elif written in UNLIKELY_HOURS:
        raise TauError(
            _("{hour} o'clock could be day or night. Write {hour}pm or {hour}am.", hour=hour)
        )
    return time(hour, int(clock.get("minute", 0)), int(clock.get("second", 0)))
