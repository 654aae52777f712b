import itertools
import time

import pytest

from tau_core import Config, build_agent, tau_tool
from tau_core.agent.loop import StepLimitReached
from tau_core.messages import Text, Thinking
from tau_core.models.base import ModelError, ModelUnavailable, RequestRejected
from tau_core.sessions.memory import MemoryStore
from tau_core.turn import Caller, Input
from tests.support.scripted import ScriptedModel, agent_for, call, turn_for

pytestmark = pytest.mark.usefixtures("no_task_left_behind")


@tau_tool(tier=0)
async def add(a: int, b: int):
    """Add."""
    return a + b


def has_thinking(request):
    return any(isinstance(block, Thinking) for m in request.messages for block in m.content)


async def test_the_default_agent_tells_the_time_in_the_configured_zone(home):
    (home / "tau.toml").write_text('[ui]\ntimezone = "asia/tokyo"')
    model = ScriptedModel([call("current_time"), call("current_time", timezone="Mars/Olympus")])
    agent = build_agent(Config.load(home), model=model)
    await agent.ask("What time is it?")
    await agent.close()
    assert model.results[0].text.endswith("+09:00 (Asia/Tokyo)")
    assert "IANA time zone" in model.results[1].text
    assert model.last_prompt.startswith("## Now\ntime: ")


@pytest.mark.parametrize("stored", range(2, 8))
async def test_a_turn_resumes_from_any_stored_step(home, stored):
    def respond(request):
        done = sum(message.type == "tool_result" for message in request.messages)
        return {0: [call("add", a=1, b=2), call("add", a=3, b=4)], 2: call("add", a=3, b=7)}.get(
            done, "10"
        )

    model = ScriptedModel(otherwise=respond)
    whole = agent_for(home, model, tools=[add])
    await whole.run(await turn_for(whole, "sum", id="turn"))
    cut = agent_for(home, model, tools=[add])
    await cut.store.append("library", await whole.store.read("library", 0, stored))
    await cut.run(turn := await turn_for(cut, id="turn"))
    assert [result.text for result in model.results] == ["3", "7", "10"]
    assert len(turn.session.path) == await whole.store.length("library")


async def test_calls_that_an_earlier_turn_left_open_are_closed_and_not_run(home):
    model = ScriptedModel(call("add", a=1, b=2))
    whole, cut = agent_for(home, model, tools=[add]), agent_for(home, model, tools=[add])
    await whole.ask("sum")
    await cut.store.append("library", await whole.store.read("library", 0, 3))
    await cut.ask("hi")
    assert "outcome unknown" in model.results[0].text


async def test_input_that_arrives_during_the_last_call_gets_a_further_one(home):
    def interrupted(request):
        turn.inputs.append(Input("late", (Text("and this"),)))
        return "first"

    model = ScriptedModel(interrupted, "second")
    agent = agent_for(home, model)
    await agent.run(turn := await turn_for(agent, "this"))
    assert model.last_prompt.endswith("and this")
    assert turn.session.path[-1].body.text == "second"


async def test_a_turn_ends_at_the_step_limit_and_can_be_continued(home):
    model = ScriptedModel(otherwise=lambda _: call("add", a=1, b=1))
    agent = agent_for(home, model, "[agent]\nmax_steps = 3", tools=[add])
    with pytest.raises(StepLimitReached, match="3 steps"):
        await agent.ask("loop")
    assert len(model.requests) == 3
    model.otherwise = "done"
    assert await agent.ask("continue") == "done"


async def test_passing_faults_are_retried_and_others_are_not(home):
    away = ModelUnavailable("busy", retry_after_s=0.001)
    assert await agent_for(home, ScriptedModel(away, away, away)).ask("hi") == "ok"
    for steps in ([away] * 4, [ModelUnavailable("busy", 600)], [ModelError("wrong key")]):
        model = ScriptedModel(*steps)
        with pytest.raises(ModelError):
            await agent_for(home, model).ask("hi")
        assert len(model.requests) == len(steps)


async def test_what_the_provider_refuses_does_not_poison_later_turns(home):
    poison = "x" * 600 + "poison"
    model = ScriptedModel(
        otherwise=lambda _: RequestRejected("no") if poison in model.last_prompt else "ok"
    )
    agent = agent_for(home, model)
    await agent.ask("before")
    with pytest.raises(RequestRejected):
        await agent.ask(poison)
    assert await agent.ask("after") == "ok"
    assert "before" in model.last_prompt
    assert poison in "".join(await agent.store.read("library", 0, 99))


async def test_the_prompt_only_grows_and_an_addition_arrives_as_a_note(home):
    model = ScriptedModel()
    agent = agent_for(home, model)
    (home / "user.md").write_bytes("\ufeffLives in Kiel.\r\nHas a cat.\r\n".encode())
    await agent.ask("one")
    (home / "user.md").write_text("Lives in Kiel.\nHas a cat.\nHas a dog.")
    await agent.ask("two")
    await agent.ask("three")
    for old, new in itertools.pairwise(model.requests):
        assert (new.system, new.messages[: len(old.messages)]) == (old.system, old.messages)
    assert "Lives in Kiel.\nHas a cat." in model.requests[-1].system
    assert model.last_prompt.count("+Has a dog.") == 1


@pytest.mark.parametrize(
    "change", [{"tools": [add]}, {"settings": '[models.roles.brain]\nmodel_id = "other"'}]
)
async def test_thinking_is_kept_under_its_prefix_and_dropped_with_it(home, change):
    model, store = ScriptedModel([Thinking("hm", {"signature": "s"}), "a"]), MemoryStore()
    await agent_for(home, model, store=store).ask("one")
    await agent_for(home, model, store=store).ask("two")
    (home / "persona.md").write_text("Be a pirate.")
    await agent_for(home, model, store=store, **change).ask("three")
    assert [has_thinking(request) for request in model.requests] == [False, True, False]
    assert model.requests[-1].system == "Be a pirate."


async def test_stale_thinking_costs_one_retry(home):
    model = ScriptedModel(
        [Thinking("hm", {"signature": "s"}), "a"],
        otherwise=lambda request: (
            RequestRejected("bad signature") if has_thinking(request) else "b"
        ),
    )
    agent = agent_for(home, model)
    assert [await agent.ask(text) for text in ("one", "two")] == ["a", "b"]
    assert len(model.requests) == 3


async def test_context_sources_add_lines_and_bad_ones_are_skipped(home, monkeypatch):
    monkeypatch.setattr("tau_core.agent.context.SOURCE_TIMEOUT_S", 0.5)

    def slow():
        time.sleep(5)
        return {"late": "at last"}

    sources = [lambda: 1 / 0, slow, lambda: 3, lambda: {"place": "at\n## home"}]
    model = ScriptedModel()
    await agent_for(home, model, context_sources=sources).ask("hi")
    assert "\nchannel: library\nplace: at ## home\n\nhi" in model.last_prompt


async def test_a_guest_gets_nothing_private(home):
    (home / "user.md").write_text("private")
    model = ScriptedModel()
    agent = agent_for(home, model, context_sources=[lambda: {"place": "private"}])
    await agent.run(await turn_for(agent, "hi", caller=Caller("guest", "Kim")))
    assert "private" not in model.requests[0].system + model.last_prompt
    assert "from: Kim (a guest)" in model.last_prompt


async def test_a_call_stopped_before_its_approval_is_known_to_have_changed_nothing(hub, model):
    await hub.start()
    await hub.send('use launch {"label": "a"}')
    await hub.pending_approval()
    await hub.ask("/stop")
    await hub.ask("hi")
    assert model.requests[-1].mentions("changed nothing")
    assert not model.requests[-1].mentions("outcome unknown")
