import contextlib
import json
import sqlite3

import pytest
from aiohttp import web

from tests.support.model_server import Call, Refusal, text_of
from tests.support.telegram import GROUP, GUEST, OWNER
from tests.support.waiting import until


def stored_trace(hub, message):
    with contextlib.closing(sqlite3.connect(hub.home / "data/tau.db")) as db:
        [(record,)] = db.execute("SELECT message FROM inbox WHERE id = ?", (message,))
    trace = json.loads(record)["trace"]
    return trace["outside"], set(trace["urls"])


async def test_every_morning_check_this_page(hub, schedule, telegram, model, aiohttp_server):
    page = {"text": "Price: 40"}

    async def serve(request):
        return web.Response(text=page["text"])

    app = web.Application()
    app.router.add_get("/shop", serve)
    url = str((await aiohttp_server(app)).make_url("/shop"))

    def watch(request):
        """Knows of the earlier price only what the run was told."""
        results = [text_of(message) for message in request.messages if message["role"] == "tool"]
        if not results:
            return Call("web_fetch", {"url": url})
        price = results[0].partition("Price: ")[2][:2]
        changed = request.mentions("It costs") and not request.mentions(f"It costs {price}")
        if changed and len(results) == 1:
            return Call("notify", {"text": f"Now **{price}**"})
        return f"It costs {price}"

    async def morning(day):
        schedule.set_clock(f"2026-10-{day} 08:00")
        await hub.post(
            f"/approvals/{(await hub.pending_approval())['id']}", approve=True
        )  # loopback
        await schedule.run_at(f"2026-10-{day} 08:00", entry["id"])

    task = {"text": f"Check {url} and notify if it changed", "cron": "0 8 * * *", "task": True}
    model.script, model.respond = [Call("schedule", task), "I will."], watch
    await schedule.start()
    telegram.say(f"every morning, check {url} and tell me only if it changed")
    await telegram.sees("I will.")
    [entry] = await schedule.entries()
    await morning(22)
    await morning(23)
    page["text"] = "Price: 35"
    await morning(24)
    await morning(25)
    model.script = ["Noted."]
    telegram.say("thanks")
    await telegram.sees("Noted.")
    assert [text for text in telegram.texts() if "web_fetch" not in text] == [
        "I will.",
        (await telegram.sees("Set task “Check ")).text,
        "Now 35",
        "Noted.",
    ]
    assert model.requests[-1].mentions("Now **35**")


async def test_a_task_is_silent_fresh_and_cannot_schedule(hub, schedule, telegram, model):
    await schedule.start()
    await hub.ask("my secret plan")
    name = await schedule.add("every hour look around", task=True)
    model.script = [Call("schedule", {"text": "more", "in_seconds": 5}), "NO_REPLAY, all is well"]
    await schedule.run_at("2026-10-21 13:00", name)
    request = model.requests[-1]
    assert "notify" in request.tools
    assert request.mentions("Tool 'schedule' is not registered")
    assert not request.mentions("my secret plan")
    assert len(await schedule.entries()) == 1

    model.script = [Refusal(400, "Bad day.")]
    assert (await schedule.run_at("2026-10-21 14:00", name))["state"] == "failed"
    await schedule.run_at("2026-10-21 15:00", name)
    assert model.requests[-1].mentions("NO_REPLAY, all is well")
    assert not model.requests[-1].mentions("not registered")
    await telegram.sees("Bad day")
    assert len(telegram.texts()) == 1


async def test_a_task_inherits_what_its_words_have_touched(hub, schedule, model):
    await schedule.start()
    typed = await schedule.add("at 13:00 read https://typed.test/a", task=True)
    run = await schedule.run_at("2026-10-21 13:00", typed)
    assert stored_trace(hub, run["message"]) == (False, {"https://typed.test/a"})

    text = "Read https://mine.test/a and https://invented.test/b"
    model.script = [Call("schedule", {"text": text, "cron": "0 * * * *", "task": True})]
    await hub.ask("Watch https://mine.test/a but not https://other.test/c")
    name = (await schedule.entries())[0]["id"]
    model.script = [Call("look", {"label": "page"}), Call("notify", {"text": "News"}), "A note"]
    run = await schedule.run_at("2026-10-21 14:00", name)
    assert stored_trace(hub, run["message"]) == (False, {"https://mine.test/a"})
    history = (await hub.get("/conversations/main"))["entries"]
    assert "News" in history[-1]["text"]
    assert stored_trace(hub, history[-1]["turn"])[0]
    run = await schedule.run_at("2026-10-21 15:00", name)
    assert stored_trace(hub, run["message"]) == (True, {"https://mine.test/a"})

    model.script = [Call("schedule", {"text": text, "in_seconds": 60, "task": True})]
    message = await hub.send("Once more")
    await hub.post(f"/approvals/{(await hub.pending_approval())['id']}", approve=True)
    await hub.finished(message)
    run = await schedule.run_at("2026-10-21 15:01", (await schedule.entries())[0]["id"])
    assert stored_trace(hub, run["message"]) == (True, {"https://mine.test/a"})


@pytest.mark.parametrize("obstacle", [Call("launch", {"label": "rocket"}), Refusal(503)])
async def test_runs_do_not_pile_up(hub, schedule, model, obstacle):
    model.respond = obstacle
    await schedule.start()
    name = await schedule.add("every hour act", task=True)
    for missed, hour in enumerate((13, 14, 15)):
        schedule.set_clock(f"2026-10-21 {hour}:00")
        await schedule.once(name, lambda e, n=missed: e["runs"] and e["runs"][-1]["missed"] == n)
        if hour == 14:
            await hub.kill()
            await schedule.start()
    [run] = (await schedule.entry(name))["runs"]
    assert run["state"] == "running"
    await hub.ask(f"/schedule remove {name}")
    assert (await hub.finished(run["message"]))["state"] == "stopped"
    assert (await hub.get("/approvals"), hub.effects) == ([], [])


async def test_a_run_that_a_kill_left_unrecorded_is_the_catch_up(hub, schedule, model):
    await schedule.start()
    name = await schedule.add("every hour look around", task=True)
    model.gate.clear()
    (hub.home / "kill-at").write_text("set")
    schedule.set_clock("2026-10-21 13:00")
    await hub.process.wait()
    schedule.set_clock("2026-10-21 16:00")
    model.gate.set()
    await schedule.start()
    assert (await schedule.run_at("2026-10-21 16:00", name))["state"] == "answered"
    with contextlib.closing(sqlite3.connect(hub.home / "data/tau.db")) as db:
        assert db.execute("SELECT count(*) FROM inbox").fetchone() == (1,)


async def test_old_runs_and_their_sessions_are_dropped(hub, schedule):
    hub.settings["sessions"] = {"backend": "file"}
    await schedule.start()
    name = await schedule.add("every minute look around", task=True)
    for minute in range(1, 14):
        await schedule.run_at(f"2026-10-21 12:{minute:02}", name)
    assert len((await schedule.entry(name))["runs"]) == 10
    for folder in ("sessions", ".known"):
        assert len(list((hub.home / "data" / folder).rglob(f"*{name}*"))) == 10
    await hub.post(f"/schedule/{name}/remove")
    assert not list(hub.home.rglob(f"*{name}*"))


async def test_a_guest_has_only_their_own(hub, schedule, telegram, model):
    hub.settings["guests"] = {"tools": ["schedule", "notify"], "commands": ["remind", "schedule"]}
    (hub.home / "user.md").write_text("The owner keeps bees.")
    await schedule.start()
    owners = await schedule.add("tomorrow buy a ring")
    telegram.say("/remind tomorrow group lunch", user=OWNER, chat=GROUP)
    await telegram.sees("group lunch", GROUP)
    telegram.say("/schedule", user=GUEST, chat=GROUP)
    await telegram.sees("Nothing is scheduled.", GROUP)

    model.script = [
        Call("schedule", {"text": "water my plant", "in_seconds": 60, "task": True}),
        Call("schedule", {"text": owners, "action": "cancel"}),
        Call("schedule", {"text": "", "action": "list"}),
        "All done.",
    ]
    telegram.say("please", user=GUEST)
    await telegram.sees("All done.", GUEST)
    _, cancelled, listed = (text_of(m) for m in model.requests[-1].messages if m["role"] == "tool")
    theirs = (await schedule.entries())[0]
    assert "no entry" in cancelled
    assert listed == theirs["summary"]
    telegram.say("/schedule", user=GUEST)
    await telegram.sees("water my plant", GUEST)

    model.script = [Call("notify", {"text": "Watered"}), "A note"]
    assert (await schedule.run_at("2026-10-21 12:01", theirs["id"]))["state"] == "answered"
    await telegram.sees("Watered", GUEST)
    assert model.requests[-1].tools == ["notify"]
    assert not model.requests[-1].mentions("bees")
    assert (await hub.get("/conversations/main"))["entries"] == telegram.texts(OWNER) == []


async def test_an_idle_week_calls_no_model(schedule, model):
    await schedule.start()
    schedule.set_clock("2026-10-28 12:00")
    await schedule.run_at("2026-10-28 12:01", await schedule.add("in 1m tea"))
    assert not model.requests


async def test_a_minutely_task_stops_at_the_cap(hub, schedule, telegram, model):
    hub.settings["budget"] = {"daily_usd": 1.0}
    hub.settings["models"]["prices"] = {"test-model": {"input": 100.0, "output": 0.0}}
    await schedule.start()
    name = await schedule.add("every minute look around", task=True)
    states = [(await schedule.run_at(f"2026-10-21 12:{m:02}", name))["state"] for m in range(1, 21)]
    calls = len(model.requests)
    assert 0 < calls < 19
    assert states == ["answered"] * calls + ["failed"] * (20 - calls)
    assert sum(len(json.dumps(r.body, separators=",:")) // 4 for r in model.requests) <= 10_000
    await until(telegram.texts)
    await hub.stop()
    await schedule.start()
    assert (await schedule.run_at("2026-10-21 12:30", name))["state"] == "failed"
    telegram.say("/schedule")
    await telegram.sees("look around")
    notice, _ = telegram.texts()
    assert "$1" in notice
    assert len(model.requests) == calls
