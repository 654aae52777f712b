"""Whole requests, as people type them."""

import re
from datetime import datetime
from itertools import islice, pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hub.services.scheduler.phrases import read_request, read_time
from hub.services.scheduler.timing import Timing
from tau_core.codec import Codec
from tau_core.errors import TauError
from tests.scheduler.test_phrases import BERLIN, MOMENTS, NOW, local

LINES = Path(__file__).with_name("phrases.txt").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("line", [line for line in LINES if line and line[0] != "#"])
def test_a_request(line):
    typed, meant, *text = line.split(" | ")
    if meant.startswith("! "):
        with pytest.raises(TauError, match=re.escape(meant[2:])):
            read_request(typed, BERLIN, NOW)
        return
    timing, found = read_request(typed, BERLIN, NOW)
    times = ", ".join(local(time)[5:16] for time in islice(timing.times_after(NOW), 3))
    assert (times, [found]) == (meant, text)


def test_a_month_without_the_day_has_its_last():
    times = read_time("every month on the 30th", BERLIN, NOW).times_after(NOW)
    assert [local(time)[5:10] for time in islice(times, 3, 6)] == ["01-30", "02-28", "03-30"]


DAYS = ["tomorrow", "on friday", "on dec 24", "a week from tomorrow", "in 3 days", "yarın"]
DAYS += ["every other monday", "on the last day of every month", "haftaya salı", "her gün"]
CLOCKS = ["at 18:30", "at 7pm", "at half past 8", "at noon", "saat 10'da", "akşam 8'de"]


@given(
    st.sampled_from(DAYS),
    st.sampled_from(CLOCKS),
    st.sampled_from(["call Ada", "take 2 pills", "send the Friday report", "çöpü çıkar"]),
    st.permutations(range(3)),
    st.integers(0, 3),
    MOMENTS,
)
def test_a_time_is_read_whole_or_not_at_all(day, clock, text, order, place, now):
    pieces = [(day, clock, text)[index] for index in order]
    pieces.insert(place, "xyzzy")
    try:
        timing, rest = read_request(" ".join(pieces), BERLIN, now)
    except TauError:
        assert place in (1, 2) or order[1] == 2
        return
    assert timing == read_time(f"{day} {clock}", BERLIN, now)
    assert sorted(rest.split()) == sorted([*text.split(), "xyzzy"])


@settings(max_examples=20)
@given(st.integers(2, 9), st.sampled_from([("days", 1), ("weeks", 7)]), MOMENTS)
def test_a_stored_interval_holds_over_new_years_and_clock_changes(count, unit, now):
    codec = Codec(Timing)
    timing = read_time(f"every {count} {unit[0]} at 8", BERLIN, now)
    timing = codec.decode(codec.encode(timing), "It")
    for _ in range(2):
        times = list(islice(timing.times_after(now), 30))
        days = [datetime.fromtimestamp(time, ZoneInfo(BERLIN)) for time in times]
        assert {(b - a).total_seconds() for a, b in pairwise(days)} == {count * unit[1] * 86_400}
        assert timing.next_after(times[7] + 1) == times[8]
        now = times[-1]
