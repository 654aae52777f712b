import json

import pytest

from hub.services.scheduler.editing import moved
from hub.services.scheduler.entries import NO_WINDOW, Entry
from hub.services.scheduler.needs import read_grants, spell
from hub.services.scheduler.phrases import read_time
from hub.services.scheduler.timing import format_moment
from tau_core.errors import TauError
from tau_core.trace import Trace
from tests.support.model_server import Call, text_of

ZONE, NOW = "Europe/Berlin", 1_792_576_800  # Wednesday 2026-10-21, at noon


def entry_for(phrase):
    timing = read_time(phrase, ZONE, NOW)
    return Entry("a", "a", "tea", False, timing, NO_WINDOW, Trace(), None, NOW).planned(NOW)


@pytest.mark.parametrize(
    ("old", "new", "days"),
    [
        ("every weekday 8:00", "6:30", ["10-22 06:30", "10-23 06:30", "10-26 06:30"]),
        ("every other monday at 9", "at 7am", ["10-26 07:00", "11-09 07:00", "11-23 07:00"]),
        ("every day at 9", "every friday 17:00", ["10-23 17:00", "10-30 17:00", "11-06 17:00"]),
        ("friday at 9", "18:00", ["10-23 18:00"]),
        ("friday at 9", "akşam 9'da", ["10-23 21:00"]),
    ],
)
def test_a_time_of_day_keeps_the_days(old, new, days):
    times = moved(entry_for(old), new, ZONE, NOW).times_after(NOW)
    found = [format_moment(time, ZONE) for __, time in zip(range(3), times, strict=False)]
    assert [text.partition("2026-")[2][:11] for text in found] == days


@pytest.mark.parametrize(("old", "new"), [("every 15m", "6:30"), ("every day at 9", "tomorrow")])
def test_what_repeats_goes_on_repeating(old, new):
    with pytest.raises(TauError, match="It repeats"):
        moved(entry_for(old), new, ZONE, NOW)


def test_grants_are_spelled_one_way_or_refused():
    written = ["host: https://Example.com/feed", "host:10.0.0.2:81", "command:echo a:b"]
    assert [*map(spell, read_grants(written))] == [
        "command:echo a:b",
        "host:example.com",
        "private_address:10.0.0.2:81",
    ]
    for text in ("host:*", "host:", "host:a.com:x", "secret:KEY", "command:", "example.com"):
        with pytest.raises(TauError, match="is no "):
            read_grants([text])


async def test_the_model_shows_and_moves_a_task(hub, schedule, model):
    await schedule.start()
    text = "brief me " + "at length " * 20 + "and end there"
    name = await schedule.add(text, when="every weekday 13:00", task=True, grants=["host:a.com"])
    model.script = [Call("task_state", {"name": "seen", "value": "41"}), "A note"]
    await schedule.run_at("2026-10-21 13:00", name)
    before = await hub.get(f"/schedule/{name}")

    model.script = [
        Call("schedule", {"text": "", "action": "edit", "id": name, "at": "6:30", "grants": []})
    ]
    await hub.ask("move my briefing to 6:30")
    after = await hub.get(f"/schedule/{name}")
    assert after["cron"] == before["cron"].replace("0 13", "30 6")
    assert after["next"].startswith("2026-10-22T06:30")
    assert all(after[key] == before[key] for key in ("text", "grants", "values", "runs", "note"))
    assert "Undone: Changed task" in await hub.ask("/undo")
    assert await hub.get(f"/schedule/{name}") == before

    model.script = [Call("schedule", {"text": "", "action": "show", "id": name})]
    await hub.ask("what does it do?")
    shown = text_of(model.requests[-1].messages[-1])
    assert all(part in shown for part in (text, "reach a.com", "seen: 41", "A note"))


async def test_the_owner_edits_by_command_and_with_no_hub(hub, schedule):
    await schedule.start()
    name = await schedule.add("every day at 8:00 look", task=True)
    assert f"/schedule undo {name}" in await hub.ask(f"/schedule move {name} to 6:30")
    await hub.ask(f"/schedule edit {name} look twice")
    await hub.ask(f"/schedule grant {name} private_data")
    await hub.ask(f"/schedule grant {name} command:echo hi")
    await hub.ask(f"/schedule revoke {name} private_data")
    assert (
        "private_data" in (await hub.post(f"/schedule/{name}/edit", text="look twice"))["message"]
    )
    assert "is no grant" in await hub.ask(f"/schedule grant {name} everything")
    assert "runs other code" in await hub.ask(f"/schedule grant {name} command:sh run.sh")
    assert "use your files" in await hub.ask(f"/schedule undo {name}")
    await hub.stop()

    shown = json.loads((await hub.tau("schedule", "show", name, "--json")).out)
    assert (shown["cron"], shown["text"]) == ("30 6 * * *", "look twice")
    assert shown["grants"] == ["command:echo hi", "private_data"]
    await hub.tau("schedule", "edit", name, "--grant", "host:a.com")
    await schedule.start()
    listed = await hub.ask("/grants")
    assert "a.com" in listed
    assert "echo hi" not in listed
