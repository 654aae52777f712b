"""Today's hub on what 0.2.0 stored. ``0.2.0/record.py`` tells how that was made."""

import json
import os
import shutil

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.released.homes import HERE, adopt_settings, logged_errors, set_clock, texts_of, unpack
from tests.support.model_server import Call
from tests.support.waiting import until

STORED = HERE / "0.2.0"
DAY_S = 86_400

each_backend = pytest.mark.parametrize("backend", ["sqlite", "file"])


@pytest.fixture
async def visits(hub):
    """The paths that the hub asks its proxy for, which forwards nothing."""
    paths = []

    async def serve(request):
        paths.append(request.path)
        return web.Response(text="A plain page.")

    async with RawTestServer(serve) as proxy:
        hub.env["HTTP_PROXY"] = f"http://127.0.0.1:{proxy.port}"
        yield paths


async def start(hub, telegram, facts):
    telegram.connect(hub, users=(), groups=())  # so only the pairing names an owner
    telegram.next_update_id = facts["next_update_id"]
    await hub.start()
    await hub.service("scheduler", "running")


async def shown_to_the_model(hub, model):
    """Which of the things that were said on some branch it sees now."""
    await hub.ask("And now?")
    request = next(each for each in reversed(model.requests) if each.mentions("And now?"))
    said = "Måken|shopping list|Wrote 4|Tea is|the original|4711|at six|at seven|Ferries|moral"
    return {text for text in said.split("|") if request.mentions(text)}


async def assert_the_current_branch_goes_on(hub, model):
    current = {"shopping list", "Tea is", "at seven", "Ferries", "moral"}
    assert await shown_to_the_model(hub, model) == current
    assert await hub.ask("/count") == "Counted to 3."
    await hub.ask("/elide undo")
    assert await shown_to_the_model(hub, model) == current | {"4711"}


async def assert_the_trace_holds(hub, model, visits):
    for path in ("fares", "tides"):  # one was linked and one typed
        model.script = [Call("web_fetch", {"url": f"http://port.example/{path}"})]
        await hub.ask("Go on.")
    model.script = [Call("web_fetch", {"url": "http://port.example/made-up"})]
    message = await hub.send("Go on.")
    await hub.post(f"/approvals/{(await hub.pending_approval())['id']}", approve=False)
    await hub.finished(message)
    assert visits == ["/fares", "/tides"]


async def assert_labels_lead_back(hub, model):
    await hub.ask("/tree dinner")
    assert await shown_to_the_model(hub, model) == {"shopping list", "Tea is", "at six"}
    assert await hub.ask("/count") == "Counted to 2."
    await hub.ask("/tree tea")
    assert await shown_to_the_model(hub, model) == {"shopping list", "Tea is"}


async def assert_every_session_goes_on(hub, model, visits):
    await assert_the_current_branch_goes_on(hub, model)
    assert all(text in model.requests[-1].system for text in ("Tekir", "Tromsø"))
    await assert_the_trace_holds(hub, model, visits)
    await assert_labels_lead_back(hub, model)
    await hub.ask("/resume original")
    assert await shown_to_the_model(hub, model) == {"shopping list", "Tea is", "the original"}
    await hub.ask("/resume harbour")
    assert await shown_to_the_model(hub, model) == {"Måken"}
    schedule = await hub.ask("/schedule")
    assert all(text in schedule for text in ("water the fern", "check the meter"))
    assert os.uname().sysname in await hub.ask('use bash {"command": "uname"}')  # by the rule


@each_backend
async def test_a_home_opens_whole_and_carries_on(hub, model, telegram, visits, backend):
    unpack(hub, model, STORED / backend)
    facts = set_clock(hub, STORED / backend, later_s=60)
    model.gate.clear()
    await start(hub, telegram, facts)
    [stored], [today] = facts["days"], (await hub.get("/spending"))["days"]
    assert today["date"] == stored["date"]
    assert stored["usd"] <= today["usd"] < stored["usd"] * 1.5  # one call may be booked by now
    model.gate.set()

    answered = await hub.finished(facts["unanswered"])
    assert [reply["text"] for reply in answered["replies"]] == ["echo: Are you there?"]
    await hub.post(f"/approvals/{(await hub.pending_approval())['id']}", approve=True)
    assert (await hub.finished(facts["asking"]))["state"] == "answered"
    assert (hub.home / "workspace/approved.txt").read_text() == "ran\n"

    await assert_every_session_goes_on(hub, model, visits)
    as_program = {"headers": {"Authorization": f"Bearer {facts['token']}"}}
    for path, status in (("/openapi.json", 200), ("/approvals", 403)):
        async with await hub.request("GET", path, **as_program) as response:
            assert response.status == status
    await until(lambda: telegram.polls_in_flight)
    assert telegram.texts() == []  # Telegram had asked for an hour's wait
    assert await hub.stop() == 0
    assert logged_errors(hub) == []


@each_backend
async def test_a_home_that_lay_for_weeks_delivers_what_it_owes(hub, model, telegram, backend):
    unpack(hub, model, STORED / backend)
    facts = set_clock(hub, STORED / backend, later_s=40 * DAY_S)
    await start(hub, telegram, facts)
    await telegram.sees("water the fern")
    await until(lambda: any(request.mentions("check the meter") for request in model.requests))
    owed = ["Chapter 2. word", "Chapter 3. word", "echo: And the m"]
    assert [text[:15] for text in telegram.texts()[:3]] == owed
    assert (await hub.finished(facts["asking"]))["state"] == "answered"
    assert not (hub.home / "workspace/approved.txt").exists()  # the approval has expired
    telegram.say("/count", message_id=1000)
    await telegram.sees("Counted to 3.")


@each_backend
async def test_a_backup_is_restored_and_carries_on(hub, model, telegram, visits, backend):
    facts = set_clock(hub, STORED / backend, later_s=2 * 3600)
    restored = await hub.tau("restore", str(STORED / f"{backend}.tar.gz"))
    assert restored.code == 0, restored.err
    adopt_settings(hub, model)
    await start(hub, telegram, facts)
    assert (await hub.finished(facts["unanswered"]))["state"] == "set_aside"
    assert await hub.get("/approvals") == []
    assert (hub.home / "workspace/list.txt").read_text() == "milk"
    await assert_every_session_goes_on(hub, model, visits)
    telegram.say("Still mine?", message_id=1000)
    await telegram.sees("echo: Still mine?")
    assert not any("Chapter" in text for text in telegram.texts())


async def test_an_export_is_imported_and_carries_on(hub, model):
    shutil.copytree(STORED / "sqlite/extensions", hub.home / "extensions")
    await hub.start()
    imported = await hub.tau("session", "import", f"{STORED}/export.jsonl", "--trusted", "--json")
    session = json.loads(imported.out)["session"]
    assert "Dinner is at seven." in await texts_of(hub, session)
    await hub.ask(f"/resume {session}")
    await assert_the_current_branch_goes_on(hub, model)
    await assert_labels_lead_back(hub, model)
