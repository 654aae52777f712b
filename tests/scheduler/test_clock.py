"""A clock that is wrong for a while, and is then put right."""

import asyncio

import pytest

from tests.support.model_server import Call
from tests.support.waiting import until


@pytest.fixture(params=["running", "killed"])
def move_clock(request, hub, schedule):
    async def move(berlin_time):
        if request.param == "killed":
            await hub.kill()
        schedule.set_clock(berlin_time)
        if request.param == "killed":
            await schedule.start()

    return move


async def is_next(schedule, name, berlin_time):
    start = berlin_time.replace(" ", "T")
    await schedule.once(name, lambda entry: (entry["next"] or "over").startswith(start))


async def has_run(schedule, name, times):
    def has(entry):
        return sum(run["state"] != "running" for run in entry["runs"]) == times

    return (await schedule.once(name, has))["runs"]


async def catch_up(schedule, berlin_time):
    """Move the clock on, and return once the scheduler has acted on that."""
    await schedule.run_at(berlin_time, await schedule.add("in 0.001s tick"))


@pytest.mark.parametrize("ahead", ["2026-10-22 12:00", "2036-01-01 10:00"])
async def test_what_fired_early_fires_at_its_real_time(hub, schedule, model, move_clock, ahead):
    model.respond = lambda request: (
        "Done." if request.messages[-1]["role"] == "tool" else Call("notify", {"text": "News"})
    )
    await schedule.start()
    names = [
        await schedule.add(f"{when} at 9 pills", task=task)
        for when in ("every day", "tomorrow")
        for task in (False, True)
    ]
    await move_clock(ahead)
    for name in names:
        await has_run(schedule, name, 1)
    await move_clock("2026-10-21 12:05")
    for name in names:
        await is_next(schedule, name, "2026-10-22 09:00")
    await move_clock("2026-10-22 09:00")
    for name in names:
        early, real = await has_run(schedule, name, 2)
        assert early["message"] != real["message"]
        await hub.finished(real["message"])
    said = [entry["text"] for entry in (await hub.get("/conversations/main"))["entries"]]
    assert [sum(word in text for text in said) for word in ("pills", "News")] == [4, 4]


async def test_a_correction_just_before_the_real_time(schedule, telegram):
    await schedule.start()
    name = await schedule.add("every day at 9 pills")
    await schedule.run_at("2026-10-22 09:00", name)
    await catch_up(schedule, "2026-10-23 08:50")
    schedule.set_clock("2026-10-22 08:50")
    await is_next(schedule, name, "2026-10-22 09:00")
    schedule.set_clock("2026-10-22 09:00")
    await telegram.sees("Reminder: pills\n(Sent once before, when the clock was ahead.)")


async def test_a_small_correction_fires_nothing_twice(schedule, move_clock):
    await schedule.start()
    names = [await schedule.add(f"{when} at 9 pills") for when in ("every day", "tomorrow")]
    for name in names:
        await schedule.run_at("2026-10-22 09:00", name)
    await move_clock("2026-10-22 08:40")
    await catch_up(schedule, "2026-10-22 08:41")
    await catch_up(schedule, "2026-10-22 09:00")
    assert [len((await schedule.entry(name))["runs"]) for name in names] == [1, 1]


@pytest.mark.parametrize(
    ("at_boot", "restarts"),
    [("2026-10-22 08:17", False), ("2026-02-14 10:07", False), ("1970-01-02 00:07", True)],
)
async def test_a_boot_with_an_old_clock_fires_nothing_twice(hub, schedule, at_boot, restarts):
    await schedule.start()
    daily, once = [await schedule.add(f"{when} at 9 pills") for when in ("every day", "tomorrow")]
    for name in (daily, once):
        await schedule.run_at("2026-10-22 09:00", name)
    delay = await schedule.add("in 2h tea")
    await hub.kill()
    schedule.set_clock(at_boot)
    await hub.start()
    await hub.service("scheduler", "degraded" if restarts else "running")
    await catch_up(schedule, at_boot[:-1] + "8")
    if restarts:
        await hub.stop()
    schedule.set_clock("2026-10-22 09:12")
    if restarts:
        await schedule.start()
    await is_next(schedule, daily, "2026-10-23 09:00")
    await is_next(schedule, once, "over")
    await is_next(schedule, delay, "2026-10-22 11:00")
    assert [len((await schedule.entry(n))["runs"]) for n in (daily, once, delay)] == [1, 1, 0]


async def test_a_real_time_that_passes_while_the_hub_is_down_is_caught_up(hub, schedule):
    await schedule.start()
    name = await schedule.add("tomorrow at 9 pills")
    await schedule.run_at("2026-10-22 09:00", name)
    schedule.set_clock("2026-10-21 12:05")
    await is_next(schedule, name, "2026-10-22 09:00")
    await hub.stop()
    schedule.set_clock("2026-10-22 10:00")
    await schedule.start()
    await has_run(schedule, name, 2)


async def test_a_delay_that_was_set_by_a_wrong_clock_keeps_its_length(schedule, move_clock):
    schedule.set_clock("2036-01-01 10:00")
    await schedule.start()
    name = await schedule.add("in 10m tea")
    await move_clock("2026-10-21 12:00")
    await is_next(schedule, name, "2026-10-21 12:10")
    await schedule.run_at("2026-10-21 12:10", name)
    await is_next(schedule, name, "over")


async def test_a_leap_ahead_does_not_push_entries_out_of_the_book(schedule):
    async def all_are(state):
        return [entry["state"] for entry in await schedule.entries()] == [state] * 55

    await schedule.start()
    await asyncio.gather(*(schedule.add(f"dec 24 gift {number}") for number in range(55)))
    schedule.set_clock("2036-01-01 10:00")
    await until(lambda: all_are("over"))
    schedule.set_clock("2026-10-21 12:05")
    await until(lambda: all_are("active"))
