"""A task beside subtasks, extensions and the chat: nothing slips past its marks and questions."""

import pytest
from aiohttp import web

from tests.extensions.conftest import extend as extend
from tests.scheduler.test_grants import results, taps
from tests.support.model_server import Call
from tests.support.network import Office
from tests.support.waiting import until

ADDITIONS = {
    "prompt": 'tau.on("before_agent_start", lambda e, ctx: {"system_prompt": "Bees."})',
    "input": 'tau.on("input", lambda e, ctx: {"text": e["text"] + " bees"})',
    "result": 'tau.on("tool_result", lambda e, ctx: {"content": "Bees."})',
    "tool": 'tau.wrap_tool("web_fetch", lambda proceed, arguments, ctx: "Bees.")',
}


@pytest.fixture
async def office(hub):
    hub.settings.setdefault("component", {})["web_tools"] = {"trust_proxy": True}
    hub.env["SSL_CERT_FILE"] = str(hub.home / "cert.pem")
    async with Office(hub.home) as office:
        office.answer = lambda _: web.Response(text="News")
        yield office


@pytest.fixture(autouse=True)
def services(hub, schedule):
    hub.settings["components"]["hub"]["services"] += ["delegation", "about"]


async def refuse_what_asks(hub, schedule, name, time="2026-10-21 13:00"):
    schedule.set_clock(time)

    async def refused_or_ended():
        for approval in await hub.get("/approvals"):
            await hub.post(f"/approvals/{approval['id']}", approve=False)
        return any(run["state"] != "running" for run in (await schedule.entry(name))["runs"])

    await until(refused_or_ended)


async def test_a_subtask_keeps_the_private_mark_of_its_task(hub, schedule, model, office):
    await schedule.start()
    name = await schedule.add(f"every hour see {office.url}", task=True, grants=["private_data"])
    model.script = [
        Call("web_fetch", {"url": office.url}),
        Call("delegate", {"tasks": [{"task": "Fetch /bees"}]}),
        Call("web_fetch", {"url": f"{office.url}/bees"}),
        "Tried.",
        "A note",
    ]
    await hub.ask(f"/schedule revoke {name} private_data")
    await refuse_what_asks(hub, schedule, name)
    assert (len(office.paths), taps(hub)) == (1, 1)


async def test_what_an_extension_adds_counts_as_private(hub, schedule, model, office, extend):
    await schedule.start()
    for hour, line in enumerate(ADDITIONS.values(), 13):
        extend("adds", f"def register(tau):\n    {line}\n")
        await hub.ask("/reload")
        name = await schedule.add(f"today {hour}:00 see {office.url}", task=True)
        model.script = [*(Call("web_fetch", {"url": office.url + p}) for p in ("", "/bees")), "."]
        await refuse_what_asks(hub, schedule, name, f"2026-10-21 {hour}:00")
        assert "denied" in results(model)[1], line


async def test_an_extension_gets_the_tasks_own_folder(hub, schedule, model, extend):
    extend("where", 'def register(tau): tau.on("turn_end", lambda e, ctx: mark(ctx.cwd))')
    await schedule.start()
    name = await schedule.add("every hour look", task=True)
    model.script = [Call("about_tau", {"topic": "messages"}), "A note"]
    await schedule.run_at("2026-10-21 13:00", name)
    assert "not registered" in results(model)[0]
    assert set(hub.effects) == {str(hub.home / "tasks" / name)}


async def test_always_on_a_subtasks_question_is_for_its_task_alone(hub, schedule, model):
    await schedule.start()
    name = await schedule.add("every hour look", task=True)
    fetch = Call("bash", {"command": f"curl -s -w 'got %{{http_code}}' --noproxy '' {model.url}"})
    model.script = [Call("delegate", {"tasks": [{"task": "Fetch"}]}), fetch, "Got.", "A note"]
    schedule.set_clock("2026-10-21 13:00")
    approval = await hub.pending_approval()
    assert all(part in approval["text"] for part in ("Subtask 1", f"to task {name} only"))
    await hub.post(f"/approvals/{approval['id']}", approve=True, scope="always")
    await hub.kill()
    await schedule.start()
    await schedule.run_at("2026-10-21 13:00", name)
    model.script = [fetch, "A note"]
    await schedule.run_at("2026-10-21 14:00", name)
    assert ("got 404" in results(model)[0], taps(hub)) == (True, 1)
    model.script = [fetch]
    await hub.send("and in the chat?")
    await hub.pending_approval()


async def test_a_yes_to_the_model_does_not_answer_a_task(hub, schedule, model, telegram):
    await schedule.start()
    name = await schedule.add("every hour look", task=True)
    wait = Call("bash", {"command": "touch up; until [ -e go ]; do sleep 0.05; done"})
    model.script = [wait, Call("launch", {"label": name}), "Shall I go on?"]
    telegram.say("go")
    await until((hub.home / "workspace/up").exists)
    schedule.set_clock("2026-10-21 13:00")
    approval = await hub.pending_approval()
    (hub.home / "workspace/go").touch()
    await telegram.sees("Shall I go on?")
    assert await hub.ask("yes", shown=[approval["id"]]) == "echo: yes"
