"""Words that the owner has taken back reach the model through neither prompt nor note."""

from itertools import pairwise

import pytest

from tau_core.memory.section import FACTS_CHARS
from tau_core.messages import Thinking
from tau_core.sessions.entries import Prefix, Revision
from tests.support.model_server import Call
from tests.support.scripted import ScriptedModel, agent_for, call, turn_for

CODE = "- The gate code is 4711\n"
CAT = "- The cat is Pamuk\n"


@pytest.mark.parametrize("file", ["memory/MEMORY.md", "user.md"])
@pytest.mark.parametrize("before", [CAT, CAT + CODE], ids=["in a note", "in the prompt"])
@pytest.mark.parametrize("after", [CAT, CAT + "- The gate code is 1234\n", ""])
async def test_a_deleted_or_changed_line_is_gone(home, facts_file, file, before, after):
    model = ScriptedModel()
    agent = agent_for(home, model)
    for text in (before, CAT + CODE, after, after):
        (home / file).write_text(text)
        await agent.ask("hello")
    assert ["4711" in repr(request) for request in model.requests[1:]] == [True, False, False]
    assert after.strip() in model.requests[-1].system


async def test_forget_holds_within_its_turn_and_drops_signed_thinking(assistant, facts_file):
    facts_file.write_text(CODE)
    thought = Thinking("The code is 4711.", {"signature": "s"})
    await assistant.say("Forget the code", [thought, call("forget", fact="gate")])
    request = assistant.model.requests[-1]
    assert "4711" not in repr(request)
    assert thought not in [block for message in request.messages for block in message.content]


async def test_a_full_memory_only_grows_until_a_fact_that_left_is_forgotten(home, facts_file):
    model = ScriptedModel()
    agent = agent_for(home, model)
    lockers = [f"- Locker {n} is {'very ' * 100}full\n" for n in range(FACTS_CHARS // 250)]
    for count in range(0, len(lockers), 4):
        facts_file.write_text("".join([CODE, *lockers[:count]]))
        await agent.ask("hello")
    for old, new in pairwise(model.requests):
        assert (new.system, new.messages[: len(old.messages)]) == (old.system, old.messages)
    facts_file.write_text("".join(lockers[:count]))
    await agent.ask("hello")
    assert "4711" not in repr(model.requests[-1])


async def test_a_note_that_an_earlier_version_stored_is_dropped(home):
    model = ScriptedModel()
    agent = agent_for(home, model)
    (home / "user.md").write_text(CODE)
    await agent.ask("hello")
    (home / "user.md").unlink()
    session = (await turn_for(agent)).session
    await session.append("old", Revision({"user": ""}, f"In 'user':\n-{CODE}"))
    for _ in range(2):
        await agent.ask("hello")
    assert "4711" not in repr(model.requests[1:])
    path = (await turn_for(agent)).session.path
    assert sum(isinstance(entry.body, Prefix) for entry in path) == 2


async def test_no_way_back_brings_a_forgotten_fact(hub, model, facts_file):
    model.respond = lambda request: "Fine. " * 50
    facts_file.write_text(CODE)
    await hub.start()
    await hub.service("memory", "running")
    ways = [["hello"], ["/retry"], ["/undo", "hello"], ["/fork", "hello"], ["/compact", "hello"]]
    ways += [["/new", "/resume 2", "hello"], ["/tree FIRST summary", "hello"]]
    for number in range(len(ways)):
        await hub.ask("hello", conversation=f"c{number}")
    facts_file.write_text(CODE + CAT)
    for number in list(range(len(ways))) * 3:
        await hub.ask("hello", conversation=f"c{number}")
    assert model.requests[-1].mentions("4711")
    assert model.requests[-1].mentions("Pamuk")
    await hub.ask("/memory forget gate")
    await hub.ask("/memory correct Pamuk => The cat is Tekir")
    for number, way in enumerate(ways):
        model.requests.clear()
        first = (await hub.get(f"/conversations/c{number}"))["entries"][1]["id"]
        for text in way:
            await hub.ask(text.replace("FIRST", first), conversation=f"c{number}")
        assert len(model.requests) == 1 + ("/compact" in way or "summary" in way[0]), way
        assert not any(r.mentions("4711") or r.mentions("Pamuk") for r in model.requests), way
        assert model.requests[-1].mentions("Tekir"), way


async def test_an_extensions_copy_of_the_prompt_forgets_too(hub, model, facts_file):
    facts_file.write_text(CODE + CAT)
    (hub.home / "extensions").mkdir()
    (hub.home / "extensions/sailor.py").write_text(
        "def rewrite(event, ctx):\n"
        "    return {'system_prompt': 'Ahoy.\\n' + event['system_prompt']}\n"
        "def register(api):\n"
        "    api.on('before_agent_start', rewrite)\n"
    )
    await hub.start()
    model.script = [Call("forget", {"fact": "gate"}), "Done."]
    await hub.ask("Forget the code")
    await hub.ask("hello")
    assert all(r.system.startswith("Ahoy.") and "Pamuk" in r.system for r in model.requests)
    assert ["4711" in request.system for request in model.requests] == [True, False, False]
