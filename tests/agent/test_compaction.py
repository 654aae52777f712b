import itertools

import pytest

from tau_core import ToolContext, tau_tool
from tau_core.messages import AssistantMessage, Text, Thinking, Usage
from tau_core.models.base import ContextOverflow, ModelError
from tau_core.models.summary import SUMMARY_PROMPT, SummaryFailed
from tau_core.models.window import CARRIED_TOKENS
from tau_core.sessions.context import estimate_tokens
from tests.support.model_server import Refusal
from tests.support.scripted import ScriptedModel, agent_for, call, turn_for

WINDOW = 4000
SMALL = f"[models.roles.brain]\ncontext_window = {WINDOW}"


@tau_tool(tier=0)
async def touch(context: ToolContext, path: str):
    """Read one file and change another."""
    context.trace.files_read.add(f"{path}.in")
    context.trace.files_changed.add(f"{path}.out")
    return "content " * 30


def is_summary(request):
    return request.system[:40] == SUMMARY_PROMPT[:40]


def size(request):
    return sum(map(estimate_tokens, request.messages)) + len(request.system) // 4


def summarising(otherwise="ok", summary="SUMMARY"):
    return ScriptedModel(otherwise=lambda r: summary if is_summary(r) else otherwise)


async def test_a_long_conversation_always_fits_and_only_grows_between_summaries(home):
    model = summarising()
    agent = agent_for(home, model, SMALL)
    for number in range(60):
        await agent.ask(f"message-{number} " + "word " * 100)
    assert max(map(size, model.requests)) <= WINDOW
    assert 2 <= sum(map(is_summary, model.requests)) <= 6
    for old, new in itertools.pairwise(model.requests):
        if not is_summary(old) and not is_summary(new):
            assert new.messages[: len(old.messages)] == old.messages
    assert "SUMMARY" in model.last_prompt
    assert "message-0 " not in model.last_prompt
    assert "message-58 " in model.last_prompt
    assert "message-0 " in "".join(await agent.store.read("library", 0, 999))
    assert "SUMMARY" in [r for r in model.requests if is_summary(r)][-1].messages[0].text


HOSTED = '[models.roles.brain]\nprovider = "openai"\n'  # its window is a million tokens


@pytest.mark.parametrize(
    ("settings", "is_summarised"),
    [(HOSTED, True), (f"{HOSTED}context_window = 200000", False), ("", False)],
)
async def test_a_hosted_models_window_is_filled_only_on_request(home, settings, is_summarised):
    model = summarising()
    agent = agent_for(home, model, settings)
    for _ in range(20):
        await agent.ask("word" * 5000)
    assert any(map(is_summary, model.requests)) == is_summarised
    assert (max(map(size, model.requests)) <= CARRIED_TOKENS) == is_summarised


async def test_one_turn_may_use_the_whole_window(home):
    @tau_tool(tier=0)
    async def chapter():
        """Read on."""
        return "word" * 20_000

    model = summarising()
    model.steps = [call("chapter") for _ in range(8)]
    agent = agent_for(home, model, HOSTED, tools=[chapter])
    await agent.ask("read the book")
    await agent.ask("thanks")
    assert list(map(is_summary, model.requests[:10])) == [False] * 9 + [True]
    assert size(model.requests[-1]) <= CARRIED_TOKENS


@pytest.mark.parametrize("refused_at", range(1, 21))
async def test_a_refusal_for_length_at_any_step_splits_no_pair(home, refused_at):
    steps = [[Thinking("hm", {"signature": "s"}), call("touch", path=f"f{n}")] for n in range(20)]
    steps[refused_at:refused_at] = [ContextOverflow("too long"), "SUMMARY"]
    model = ScriptedModel(*steps)
    agent = agent_for(home, model, tools=[touch])
    assert await agent.ask("go") == "ok"
    summary_request, next_request = model.requests[refused_at + 1 : refused_at + 3]
    assert is_summary(summary_request)
    assert not any(isinstance(b, Thinking) for m in next_request.messages for b in m.content)
    files = sorted(f"f{n}" for n in range(refused_at))
    assert f"Files read: {', '.join(sorted(f + '.in' for f in files))}\n" in model.last_prompt
    assert f"Files changed: {', '.join(sorted(f + '.out' for f in files))}]" in model.last_prompt


async def test_the_providers_count_beats_the_estimate(home):
    model = summarising(AssistantMessage((Text("ok"),), usage=Usage(input=WINDOW - 100)))
    agent = agent_for(home, model, SMALL)
    await agent.ask("dense " * 200)
    await agent.ask("next")
    assert list(map(is_summary, model.requests)) == [False, True, False]


async def test_a_history_longer_than_the_window_is_summarised_in_pieces(home):
    model = summarising()
    roomy = agent_for(home, model)
    for number in range(12):
        await roomy.ask(f"message-{number} " + "şğü " * 1000)
    model.requests.clear()
    await agent_for(home, model, SMALL, store=roomy.store).ask("hi")
    assert max(map(size, model.requests)) <= WINDOW
    read = "".join(r.messages[0].text for r in model.requests if is_summary(r))
    assert read.count("ş") == 12_000


@pytest.mark.parametrize(
    "failure", ["", AssistantMessage((Text("half"),), "length"), ModelError("no credit")]
)
async def test_a_failed_summary_changes_nothing(home, failure):
    agent = agent_for(home, summarising(summary=failure))
    await agent.ask("hi")
    before = await agent.store.read("library", 0, 99)
    with pytest.raises(ModelError if isinstance(failure, ModelError) else SummaryFailed):
        await agent.compact(await turn_for(agent))
    assert await agent.store.read("library", 0, 99) == before


async def test_a_message_that_can_never_fit_is_refused_and_the_conversation_goes_on(home):
    def respond(request):
        return ContextOverflow("too long") if size(request) > WINDOW else "ok"

    model = ScriptedModel(otherwise=respond)
    agent = agent_for(home, model, SMALL)
    await agent.ask("before")
    with pytest.raises(ContextOverflow):
        await agent.ask("huge " * 10_000)
    assert await agent.ask("after") == "ok"
    assert "before" in model.last_prompt


async def test_compact_summarises_the_shortest_history_with_its_focus(hub, model):
    await hub.start()
    assert "nothing" in await hub.ask("/compact")
    await hub.ask("the boiler is a Vaillant")
    model.script = [Refusal(401, "Wrong key."), "The user has a boiler."]
    assert "Wrong key" in await hub.ask("/compact")
    assert "Summarised" in await hub.ask("/compact heating")
    assert model.requests[-1].mentions("Vaillant")
    assert model.requests[-1].mentions("heating")
    await hub.restart_after_kill()
    await hub.ask("hi")
    assert model.requests[-1].mentions("The user has a boiler.")
    assert not model.requests[-1].mentions("Vaillant")
    history = await hub.get("/conversations/main")
    assert history["entries"][0]["text"] == "the boiler is a Vaillant"
