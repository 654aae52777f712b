"""Today's hub on homes that 0.1.0 stored. ``record.py`` tells how they were made."""

import os

import pytest

from tests.released.homes import HERE, adopt_settings, logged_errors, set_clock, texts_of, unpack
from tests.support.waiting import until

YEAR_S = 365 * 86_400

each_backend = pytest.mark.parametrize("backend", ["sqlite", "file"])


async def assert_history_goes_on(hub, model):
    assert (await hub.ask("And now?")).endswith("And now?")
    request = next(each for each in model.requests if each.mentions("And now?"))
    kept = ["They keep a shopping list.", "Tea is at five.", "Tromsø", "echo: milk"]
    assert [text for text in kept if not request.mentions(text)] == []
    assert not any(map(request.mentions, ["Måken", "Wrote 4 bytes"]))  # left, and summarised
    calls = [call for message in request.messages for call in message.get("tool_calls", [])]
    assert [call["function"]["name"] for call in calls] == ["remember", "read"]
    assert "Tekir" in request.system
    assert await texts_of(hub, "main") == [
        "The boat is called Måken.",
        "echo: The boat is called Måken.",
    ]
    assert "echo: Wrote 4 bytes to list.txt." in await texts_of(
        hub, (await hub.get("/conversations/main"))["session"]
    )
    await hub.ask('use recall {"query": "boat"}')
    assert "Måken" in model.requests[-1].news[-1]["content"]


@each_backend
async def test_a_home_opens_whole_and_carries_on(hub, model, backend):
    unpack(hub, model, HERE / backend)
    facts = set_clock(hub, HERE / backend, later_s=60)
    model.gate.clear()
    await hub.start()
    await hub.service("scheduler", "running")
    [stored], [today] = facts["days"], (await hub.get("/spending"))["days"]
    assert today["date"] == stored["date"]
    assert stored["usd"] <= today["usd"] < stored["usd"] * 1.5  # one call may be booked by now
    model.gate.set()

    answered = await hub.finished(facts["unanswered"])
    assert [reply["text"] for reply in answered["replies"]] == ["echo: Are you there?"]
    approval = await hub.pending_approval()
    await hub.post(f"/approvals/{approval['id']}", approve=True)
    assert (await hub.finished(facts["asking"]))["state"] == "answered"
    assert (hub.home / "workspace/approved.txt").read_text() == "ran\n"

    await assert_history_goes_on(hub, model)
    schedule = await hub.ask("/schedule")
    assert "water the fern" in schedule
    assert "check the meter" in schedule
    assert os.uname().sysname in await hub.ask('use bash {"command": "uname"}')  # by the rule
    as_program = {"headers": {"Authorization": f"Bearer {facts['token']}"}}
    for path, status in (("/openapi.json", 200), ("/approvals", 403)):
        async with await hub.request("GET", path, **as_program) as response:
            assert response.status == status
    assert await hub.stop() == 0
    assert logged_errors(hub) == []


@each_backend
async def test_a_home_that_lay_for_years_catches_up(hub, model, backend):
    unpack(hub, model, HERE / backend)
    facts = set_clock(hub, HERE / backend, later_s=3 * YEAR_S)
    await hub.start()
    assert (await hub.finished(facts["unanswered"]))["state"] == "answered"
    assert (await hub.finished(facts["asking"]))["state"] == "answered"
    assert not (hub.home / "workspace/approved.txt").exists()  # the approval has expired
    await until(lambda: any(request.mentions("check the meter") for request in model.requests))

    async def was_reminded():
        entries = (await hub.get("/conversations/main"))["entries"]
        return any("water the fern" in entry["text"] for entry in entries)

    await until(was_reminded)
    await assert_history_goes_on(hub, model)


async def test_a_backup_is_restored_and_carries_on(hub, model):
    facts = set_clock(hub, HERE / "sqlite", later_s=60)
    restored = await hub.tau("restore", str(HERE / "backup.tar.gz"))
    assert restored.code == 0, restored.err
    adopt_settings(hub, model)
    await hub.start()
    assert (await hub.finished(facts["unanswered"]))["state"] == "set_aside"
    assert await hub.get("/approvals") == []
    assert (hub.home / "workspace/list.txt").read_text() == "milk"
    await assert_history_goes_on(hub, model)
