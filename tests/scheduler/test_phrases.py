from datetime import datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hub.services.scheduler.phrases import read_request, read_time
from hub.services.scheduler.timing import Timing, format_moment
from tau_core.errors import TauError

BERLIN = "Europe/Berlin"


def berlin(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(BERLIN)).timestamp()


def local(timestamp):
    return datetime.fromtimestamp(timestamp, ZoneInfo(BERLIN)).isoformat(" ", "minutes")


NOW = berlin("2026-10-21 12:00")  # a Wednesday; the clocks go back on Sunday


@pytest.mark.parametrize(
    ("phrases", "meant"),
    [
        ("in 10m|10m|in 10 minutes|IN  10 Min|in 600s|10 minutes from now", "2026-10-21 12:10"),
        (
            "in 1h30|in 1h 30m|in 1.5h|in 1 hour and 30 minutes|in an hour and a half",
            "2026-10-21 13:30",
        ),
        ("in half an hour|in 29m60", "2026-10-21 12:30"),
        (
            "at 9|at 9am|9:00|tomorrow|tomorrow 9:00|tomorrow morning|at 9 tomorrow",
            "2026-10-22 09:00",
        ),
        ("at 9pm|9 PM|at 21|21:00|tonight at 9|at 9 in the evening|at 9 p.m.", "2026-10-21 21:00"),
        ("at 17.30|5:30pm|at 17h30|this afternoon at 5:30", "2026-10-21 17:30"),
        ("at noon|at 12pm|in a day", "2026-10-22 12:00"),
        ("at midnight|at 12am", "2026-10-22 00:00"),
        (
            "friday at 9|on Fri, 9am|this friday|in 2 days at 9|day after tomorrow",
            "2026-10-23 09:00",
        ),
        ("wednesday at 9|next wednesday", "2026-10-28 09:00"),
        ("next monday 03:00", "2026-10-26 03:00"),
        ("in 1 week|in 7d", "2026-10-28 12:00"),
        ("in 168h", "2026-10-28 11:00"),
        ("in 2 months", "2026-12-21 12:00"),
        ("2026-12-24 18:00|2026-12-24T18:00|2026-12-24t17:00z|24.12. 18:00", "2026-12-24 18:00"),
        ("dec 24 6pm|24th of December 2026 at 18|24/12 18:00|12/24/26 6pm", "2026-12-24 18:00"),
        ("2026-12-24T12:00:00-05:00|Thursday, Dec 24 at noon America/New_York", "2026-12-24 18:00"),
        ("5 jan|2027-01-05", "2027-01-05 09:00"),
        ("on the 15th at 9|on the 15th of november", "2026-11-15 09:00"),
        ("feb 29", "2028-02-29 09:00"),
        ("2027-03-28 02:30", "2027-03-28 03:30"),
    ],
)
def test_a_moment(phrases, meant):
    for phrase in phrases.split("|"):
        for typed in (f"{phrase} tea", f"me {phrase} to tea", f"me to tea {phrase}"):
            timing, text = read_request(typed, BERLIN, NOW)
            assert (timing.at, text) == (berlin(meant), "tea"), typed
        assert read_time(phrase, BERLIN, NOW).at == berlin(meant)


@pytest.mark.parametrize(
    ("phrases", "cron"),
    [
        ("every weekday 8:00|weekdays at 8|at 8 every weekday", "0 8 * * 1-5"),
        ("every day at 9|daily|every morning|0 9 * * *|cron 0  9 * * *", "0 9 * * *"),
        ("every evening at 7", "0 19 * * *"),
        ("every Monday and Thursday 7:15|every mon,thu at 7:15am", "15 7 * * mon,thu"),
        ("every tuesday to sunday", "0 9 * * tue-7"),
        ("every weekend at 10", "0 10 * * 0,6"),
        ("every week|every week on wednesday", "0 9 * * wed"),
        ("every month on the 1st", "0 9 1 * *"),
        ("monthly on the 31st", "0 9 L * *"),
        ("every 15 minutes|every 15m", "*/15 * * * *"),
        ("every hour|hourly|@hourly|every 60 min", "0 * * * *"),
        ("every 8h", "0 4-23/8 * * *"),
    ],
)
def test_a_repetition(phrases, cron):
    for phrase in phrases.split("|"):
        assert read_request(f"{phrase} tea", BERLIN, NOW) == (Timing(BERLIN, cron=cron), "tea")


@pytest.mark.parametrize(
    ("typed", "meant", "text"),
    [
        ("tomorrow call Ada at 5pm", "2026-10-22 17:00", "call Ada"),
        ("at 14 book a table for friday", "2026-10-21 14:00", "book a table for friday"),
        ("in 10m friday report", "2026-10-21 12:10", "friday report"),
        ("in 10m 2 eggs", "2026-10-21 12:10", "2 eggs"),
        ("in 10m say we meet at 9", "2026-10-21 12:10", "say we meet at 9"),
        ("tomorrow 9:00 5m of stretching", "2026-10-22 09:00", "5m of stretching"),
        ("tomorrow at 9 morning run", "2026-10-22 09:00", "morning run"),
        ("tomorrow at 9 night cream", "2026-10-22 09:00", "night cream"),
        ("sun cream at 9", "2026-10-22 09:00", "sun cream"),
        ("at 9 Sun  cream", "2026-10-22 09:00", "Sun  cream"),
        ("sit in the sun at 14", "2026-10-21 14:00", "sit in the sun"),
        ("sun at 9 sun cream", "2026-10-25 09:00", "sun cream"),
        ("sat nav update at 9", "2026-10-22 09:00", "sat nav update"),
        ("on sun call mum", "2026-10-25 09:00", "call mum"),
        ("call mum sun 9am", "2026-10-25 09:00", "call mum"),
        ("in 1h: Çay\n  and  cake", "2026-10-21 13:00", "Çay\n  and  cake"),
        ("me in 1h to today's shop", "2026-10-21 13:00", "today's shop"),
    ],
)
def test_the_text_keeps_its_own_words(typed, meant, text):
    timing, found = read_request(typed, BERLIN, NOW)
    assert (timing.at, found) == (berlin(meant), text)


@pytest.mark.parametrize(
    ("phrase", "cause"),
    [
        ("3/4", "day and month, or month and day"),
        ("next friday", "2026-10-23 or 2026-10-30"),
        ("tomorrow at 3", "3pm or 3am"),
        ("friday at midnight", "start or the end"),
        ("monday 24 dec", "is a Thursday"),
        ("today at 9", "has passed"),
        ("2020-01-01", "has passed"),
        ("in 0m", "has passed"),
        ("2027-02-30", "no such date"),
        ("at 25:00", "no such date or time"),
        ("13pm", "no 13pm"),
        ("in 999999999 weeks", "50 years"),
        ("in 51 years", "50 years"),
        ("at 9 Europe/Atlantis", "Unknown time zone"),
        ("every day at 9 UTC+2", "only an offset"),
        ("at 9 EST", "only an offset"),
        ("every 10s", "Once a minute"),
        ("* * * * * *", "once a minute"),
        ("every 90 seconds", "whole number of minutes"),
        ("every 0 days", "1 to 366"),
        ("every 2 days on friday", "do not fit"),
        ("0 0 30 2 *", "bad day-of-month"),
        ("61 * * * *", "bad minute"),
        ("0 0 */20 2 mon#2", "never comes"),
        ("on the 32nd", "no month has that day"),
        ("every monday at 9 and 17", "cannot make 'and 17' part of the time"),
        ("every day at 9 until friday", "'until'"),
        ("at 9 every 2h", "every 2h"),
        ("soon", "Say when"),
        ("in 10", "Say when"),
    ],
)
def test_a_refusal_names_its_cause(phrase, cause):
    with pytest.raises(TauError, match=cause):
        read_request(f"{phrase} tea", BERLIN, NOW)


def test_a_weekday_cron_keeps_its_wall_time_when_the_clocks_change():
    timing = Timing.repeating("0 9 * * 1-5", BERLIN, NOW)
    assert local(timing.next_after(berlin("2026-10-23 09:00"))) == "2026-10-26 09:00+01:00"


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2026-10-24 12:00", ["2026-10-25 02:30+02:00", "2026-10-26 02:30+01:00"]),
        ("2027-03-27 12:00", ["2027-03-28 03:00+02:00", "2027-03-29 02:30+02:00"]),
    ],
)
def test_a_repeated_or_missing_wall_time_comes_once(start, expected):
    timing = Timing.repeating("30 2 * * *", BERLIN, NOW)
    first, second = islice(timing.times_after(berlin(start)), 2)
    assert [local(first), local(second)] == expected
    assert {timing.next_after(first + 60 * minutes) for minutes in range(120)} == {second}


VOCABULARY = """
    in at on every next this me to and a half an hour 0 1 9 31 99 1h30 2d 9pm 9:00 24:00 3/4 31.2.
    2030-01-31 9999-12-31 0001-01-01T00:00Z 0000-00-00 friday mon-fri feb may noon night tonight
    month years weekday cron * */0 @daily UTC Europe/ Europe/Rome tea , ſat İn ٣
    other from before starting first last of the week days end half past GMT+2 weekly mondays 1st
    her yarın ayın sonra buçuk gün 9'da cuma akşam
"""
WORDS = st.sampled_from(VOCABULARY.split())
MOMENTS = st.integers(int(NOW), int(NOW) + 2 * 365 * 86_400)


@settings(max_examples=400)
@given(st.lists(WORDS | st.text(max_size=4), max_size=7).map(" ".join), MOMENTS)
def test_any_words_give_a_future_time_or_a_refusal(words, now):
    try:
        timing, text = read_request(words, BERLIN, now)
    except TauError:
        return
    assert timing.next_after(now) > now
    assert all(word in words for word in text.split())


@given(
    MOMENTS, st.integers(0, 99), st.integers(1, 59), st.sampled_from(["{}h{}", "{} hours {} min"])
)
def test_a_delay_is_exact(now, hours, minutes, form):
    timing = read_time("in " + form.format(hours, minutes), BERLIN, now)
    assert timing.at - now == timedelta(hours=hours, minutes=minutes).total_seconds()


@given(MOMENTS, st.sampled_from([BERLIN, "America/Santiago", "Australia/Lord_Howe", "UTC"]))
def test_the_time_in_an_answer_reads_back_as_itself(moment, zone):
    spelt = format_moment(moment, zone)
    timing = read_time(spelt.replace("(", "").replace(")", ""), "Asia/Tokyo", NOW - 1)
    assert format_moment(timing.at, timing.zone) == spelt


@pytest.mark.parametrize("start", ["every", "every 5", "in 1h", "at 9", "every mon,", "dec"])
def test_a_long_gap_is_no_obstacle(start):
    """A pattern that tried every split of the gap would take hours."""
    with pytest.raises(TauError, match="cannot read"):
        read_time(f"{start}{' ' * 200_000}x", BERLIN, NOW)
