"""Turn the parts of a phrase that repeats into a cron line, and an interval where one is needed."""

import re
from dataclasses import replace
from datetime import datetime, time

from hub.services.scheduler import dates, vocabulary
from hub.services.scheduler.dates import Parts, Words
from hub.services.scheduler.timing import Interval, Timing, Unit
from hub.services.scheduler.vocabulary import WEEKDAY, WEEKDAYS
from tau_core.errors import TauError
from tau_core.language import _

LONGEST_INTERVAL = 366  # in its own unit, or in hours

_WEEK_PARTS = {"weekday": "1-5", "weekend": "0,6"}
_UNITS: dict[str, Unit] = {"d": "day", "w": "week", "f": "week", "mo": "month", "y": "month"}


def repeats(parts: Parts) -> bool:
    is_plural = parts.get("day", {}).get("days", "").endswith("s")
    return is_plural or bool(parts.keys() & {"cron", "interval", "repeat"})


def repetition(parts: Parts, zone: str, here: datetime) -> Timing:
    if "cron" in parts:
        return Timing.repeating(parts["cron"]["line"], zone, here.timestamp())
    if "interval" in parts:
        return _by_the_clock(parts["interval"].get("span", "hour"), zone, here)
    return _by_the_calendar(parts, zone, here)


def _by_the_clock(span: str, zone: str, here: datetime) -> Timing:
    now = here.timestamp()
    if " " not in span and span.isalpha():
        span = f"1 {span}"
    months, seconds = vocabulary.measure(span.replace("other", "2"))
    minutes = int(seconds // 60)
    if not months and not minutes:
        raise TauError(_("Once a minute is the most."))
    if months or seconds % 60 or minutes > 60 * LONGEST_INTERVAL:
        raise _odd_interval()
    hours = minutes // 60
    if minutes < 60 and 60 % minutes == 0:
        return Timing.repeating(f"*/{minutes} * * * *", zone, now)
    if minutes % 60 == 0 and 24 % hours == 0:
        field = "*" if hours == 1 else f"{here.hour % hours}-23/{hours}"
        return Timing.repeating(f"{here.minute} {field} * * *", zone, now)
    return Timing(zone, cron="* * * * *", interval=Interval(minutes, "minute", now + seconds))


def _by_the_calendar(parts: Parts, zone: str, here: datetime) -> Timing:
    repeat, day, start = parts.get("repeat", {}), parts.get("day", {}), here
    if "start" in parts:
        if parts["start"].keys() & {"iso", "part"}:
            raise _no_such_repetition()
        first_day = dates.dates({"day": parts["start"]}, here.date())[0]
        start = datetime.combine(first_day, time(), here.tzinfo)
    unit = vocabulary.unit_of(repeat["unit"]) if "unit" in repeat else ""
    fields, unit_of_day = _day_fields(day, unit, start)
    length = int(vocabulary.number(repeat.get("amount", "1"))) * (2 if unit == "f" else 1)
    is_each_named_day = (unit, length, unit_of_day) == ("d", 1, "w")  # "every day on weekdays"
    if unit.replace("f", "w") not in ("", unit_of_day) and not is_each_named_day:
        raise _no_such_repetition()
    length *= 12 if unit_of_day == "y" and length != 1 else 1
    if not 0 < length <= LONGEST_INTERVAL:
        raise _odd_interval()
    clock = dates.time_of_day(parts) or dates.USUAL_TIME
    timing = Timing.repeating(f"{clock.minute} {clock.hour} {fields}", zone, here.timestamp())
    timing = replace(timing, or_last_day=fields.startswith(("29 ", "30 ")))
    if length == 1 and start <= here:
        return timing
    first = next(timing.times_after(max(here.timestamp(), start.timestamp() - 1)), None)
    if first is None or (start - here).days > 10 * 366:
        raise _no_such_repetition()
    return replace(timing, interval=Interval(length, _UNITS[unit_of_day], first))


def _day_fields(day: Words, unit: str, start: datetime) -> tuple[str, str]:
    """Cron's last three fields, and the unit in which they come round."""
    if not day:
        of_month = "L" if start.day == 31 else start.day
        return {
            "w": (f"* * {WEEKDAYS[start.weekday()]}", "w"),
            "mo": (f"{of_month} * *", "mo"),
            "y": (f"{start.day} {start.month} *", "y"),
        }.get(unit.replace("f", "w"), ("* * *", "d"))
    if day.keys() & {"relative", "iso", "year", "named", "next"}:
        raise _no_such_repetition()
    if days := day.get("days") or day.get("weekday"):
        days = re.sub(r"^(?:work|business).*", "weekday", days)
        named = re.sub(r"\s+to\s+", "-", days)
        named = re.sub(rf"({WEEKDAY})s?", lambda name: name[0][:3], named).replace("-sun", "-7")
        field = _WEEK_PARTS.get(days.removesuffix("s")) or re.sub(r"(?:[,&/\s]|and)+", ",", named)
        return f"* * {field}", "w"
    if not day.keys() & {"nth", "of_month"}:
        month, of_month = dates.month_and_day(day)
        return f"{of_month} {month} *", "y"
    place = dates.place_in_month(day)
    months, unit = (dates.month_number(day["month"]), "y") if "month" in day else ("*", "mo")
    if "nth_of" not in day:
        return f"{'L' if place in (None, 31) else place} {months} *", unit
    weekday = (vocabulary.weekday_number(day["nth_of"]) + 1) % 7
    return f"* {months} {weekday}{f'#{place}' if place else 'L'}", unit


def _odd_interval() -> TauError:
    return TauError(
        _(
            "An interval is a whole number of minutes, or 1 to {most} hours, days or the like.",
            most=LONGEST_INTERVAL,
        )
    )


def _no_such_repetition() -> TauError:
    return TauError(
        _("That day and that repetition do not fit. Try: every 2 weeks on friday starting nov 6.")
    )
