import json

import pytest

from hub.approvals.grants import MAX_SECTION_CHARS, Grants
from hub.journal import Journal
from hub.journal.state import StateStore
from tau_core import Config, ToolContext, tau_tool
from tau_core.grants import ALWAYS, Scope, Subject
from tau_core.home import Home
from tau_core.turn import Caller
from tests.agent.test_gate import Approver, result_of
from tests.extensions.conftest import extend as extend
from tests.support.model_server import Call
from tests.support.scripted import call
from tests.support.telegram import GUEST

REACH = '''
from tau_core.grants import Subject

@tau_tool(tier=1)
async def reach(context: ToolContext, host: str):
    """Ask twice in the middle of a call."""
    return [await context.permit(Subject("host", host), "It wants to.") for _ in range(2)]

@tau_tool(tier=2, raise_tier=lambda _, context: context.ask("Why.", Subject("host", "a.test")))
def blast():
    """Act."""

def register(tau):
    tau.register_tool(reach)
    tau.register_tool(blast)
'''


async def answer(hub, scope):
    approval = await hub.pending_approval()
    await hub.post(f"/approvals/{approval['id']}", approve=True, scope=scope)
    return approval


def reach(host):
    return Call("reach", {"host": host})


async def test_each_answer_lasts_as_long_as_it_says(hub, model, extend):
    extend("reach", REACH)
    await hub.start()
    assert "no grants" in await hub.ask("/grants")

    model.script = [reach("a.test")] * 3 + ["Done."]
    message = await hub.send("go")
    first = await answer(hub, "once")
    assert first["scopes"] == ["once", "request", "always"]
    assert first["text"].startswith("Let the running reach use the host a.test?")
    await answer(hub, "request")
    assert "a grant allowed the host a.test" in json.dumps(await hub.finished(message))
    assert not model.requests[-1].mentions("has granted")

    model.script = [reach("a.test"), "Done."]
    message = await hub.send("again")
    await answer(hub, "always")
    await hub.finished(message)
    await hub.restart_after_kill()
    model.script = [reach("a.test"), "Done."]
    assert await hub.ask("unasked") == "Done."
    assert model.requests[-1].mentions("- host a.test")
    assert model.requests[-1].messages[0] == model.requests[0].messages[0]
    why, listed = await hub.ask("/why"), await hub.ask("/grants")
    name = why.partition(" allowed the host a.test, always")[0].split()[-1]
    assert f"{name}: the host a.test, always" in listed

    message = await hub.send("use blast")
    assert (await answer(hub, "once"))["scopes"] == ["once"]
    await hub.finished(message)

    assert await hub.ask(f"/revoke {name}") == "Revoked: the host a.test, always"
    model.script = [reach("a.test"), "Done."]
    await hub.send("once more")
    await hub.pending_approval()
    await hub.ask("/stop")
    assert (await hub.get("/status"))["approvals_pending"] == 0


async def test_a_guest_neither_uses_nor_is_offered_a_grant(hub, home, telegram, extend):
    extend("reach", REACH)
    hub.settings["guests"] = {"tools": ["reach"]}
    journal = Journal(Home(home))
    await Grants(Config.load(home), journal, {}.get).add(ALWAYS, Subject("host", "a.test"))
    await journal.close()
    await hub.start()
    telegram.say('use reach {"host": "a.test"}', user=GUEST)
    approval = await hub.pending_approval()
    assert approval["scopes"] == ["once"]
    assert "a guest" in approval["text"]


async def test_a_file_change_shows_its_diff_and_is_approved_only_once(hub, model, home):
    (folder := home / "workspace/.git").mkdir(parents=True)
    (folder / "config").write_text("milk\ntea\n")
    await hub.start()
    model.script = [Call("write", {"path": str(folder / "config"), "content": "milk\njam\n"})]
    await hub.send("go")
    approval = await hub.pending_approval()
    assert "\n    -tea\n    +jam\n" in approval["text"]
    assert approval["scopes"] == ["once"]


@pytest.mark.parametrize(("verdict", "asked"), [(True, 1), (False, 1), (None, 0)])
async def test_without_a_hub_a_running_call_asks_the_approver_once(home, verdict, asked):
    @tau_tool(tier=0)
    async def twice(context: ToolContext):
        """Ask."""
        return [await context.permit(Subject("host", "a.test"), "Why.") for _ in range(2)]

    approver = Approver(verdict)
    given = None if verdict is None else approver
    result = await result_of(home, call("twice"), tools=[twice], approver=given)
    assert (json.loads(result.text), len(approver.seen)) == ([bool(verdict)] * 2, asked)


async def test_who_holds_what_and_how_much_the_model_is_told(home):
    journal = Journal(Home(home))
    grants = Grants(Config.load(home), journal, {}.get)
    await StateStore(journal, "rules").set("damaged", [1])
    await grants.replace(ALWAYS, [Subject("host", f"host-{n}.test") for n in range(200)])
    await grants.add(Scope("task", "t1"), own := Subject("host", "own.test"))
    await grants.add(Scope("skill", "t1"), secret := Subject("secret", "KEY"))
    task, other = Caller(conversation="task:t1"), Caller(conversation="task:t2")

    assert await grants.find(task, own)
    assert not await grants.find(other, own)
    assert not await grants.find(Caller(), own)
    assert not await grants.find(task, secret)
    assert await grants.held_by(Caller("program")) == []
    told = (await grants.prompt_section(task))["grants"]
    assert "own.test" in told
    assert "more" in told
    assert len(told) < MAX_SECTION_CHARS + 200
    clean = await grants.prompt_section(Caller(conversation="task:t1", clean=True))
    assert clean["grants"].splitlines()[1:] == ["- host own.test"]
    await journal.close()
