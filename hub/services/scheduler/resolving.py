"""Turn the parts of a phrase into one exact timing, or say why they do not name one."""

import calendar
from collections.abc import Iterator
from datetime import datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

from hub.services.scheduler import vocabulary
from hub.services.scheduler.dates import USUAL_TIME, Parts, dates, time_of_day
from hub.services.scheduler.repeating import repeats, repetition
from hub.services.scheduler.timing import MAX_YEARS_AHEAD, Timing, too_far, zone_named
from tau_core.errors import TauError
from tau_core.language import _


def resolve(parts: Parts, zone: str, now: float) -> Timing:
    named = parts.get("zone", {})
    if "abbreviation" in named or ("offset" in named and repeats(parts)):
        name = named.get("abbreviation", "").upper() or f"UTC{named['offset']}"
        raise TauError(
            _("{name} is only an offset. Name the zone, such as America/New_York.", name=name)
        )
    if "name" in named:
        zone = zone_named(named["name"])
    here = datetime.fromtimestamp(now, ZoneInfo(zone))
    if offset := named.get("offset"):
        minutes = int(offset[0] + named.get("minute", "0"))
        here = here.astimezone(timezone(timedelta(hours=int(offset), minutes=minutes)))
    try:
        if repeats(parts):
            return repetition(parts, zone, here)
        times = [moment.timestamp() for moment in _candidates(parts, here)]
    except OverflowError:
        raise too_far() from None
    except ValueError as error:
        raise TauError(_("There is no such date or time: {cause}.", cause=error)) from None
    if "span" in parts and not vocabulary.counts_whole_days(parts["span"]["span"]):
        return Timing.after(times[0] - now, zone, now)
    return Timing.once(next((at for at in times if at > now), times[0]), zone, now)


def _candidates(parts: Parts, here: datetime) -> Iterator[datetime]:
    """The moments that the phrase could mean, earliest first. The first to come is meant."""
    day, clock = parts.get("day", {}), time_of_day(parts)
    if "span" in parts:
        span = parts["span"]["span"]
        if clock and not vocabulary.counts_whole_days(span):
            raise TauError(_("That names two times. Give either a delay or a time of day."))
        yield _moved(datetime.combine(here, clock, here.tzinfo) if clock else here, span)
        return
    if day and parts.get("clock", {}).get("word") == "midnight":
        raise TauError(_("Midnight could be the start or the end of that day. Try 0:00 or 23:59."))
    if "iso" in day:
        moment = datetime.fromisoformat(day["iso"].upper())
        moments = [moment if moment.tzinfo else moment.replace(tzinfo=here.tzinfo)]
    else:
        at: time = clock or USUAL_TIME
        moments = [datetime.combine(one, at, here.tzinfo) for one in dates(parts, here.date())]
    if not (shift := parts.get("shift")):
        yield from moments
        return
    span = shift.get("span") or f"1 {shift['unit']}"
    sign = -1 if shift.get("way") == "before" else 1
    if not clock and "iso" not in day and not vocabulary.counts_whole_days(span):
        raise TauError(_("Say which time of day to count from, as in 2 hours before friday 18:00."))
    # If three days before the 24th has passed, the 24th of next year is not what was meant.
    yield _moved(next((one for one in moments if one > here), moments[0]), span, sign)


def _moved(moment: datetime, span: str, sign: int = 1) -> datetime:
    months, seconds = vocabulary.measure(span)
    if months > 12 * MAX_YEARS_AHEAD:
        raise too_far()
    if months % 1:
        raise TauError(_("Part of a month has no fixed length. Count in days or weeks."))
    if months:
        year, month = divmod(moment.year * 12 + moment.month - 1 + sign * int(months), 12)
        last_day = calendar.monthrange(year, month + 1)[1]
        moment = moment.replace(year, month + 1, min(moment.day, last_day))
    if vocabulary.counts_whole_days(span):
        return moment + timedelta(0, sign * seconds)
    return datetime.fromtimestamp(moment.timestamp() + sign * seconds, moment.tzinfo)
