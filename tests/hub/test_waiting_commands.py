"""A command that waits for the turn before it is never met with silence."""

import pytest

from tests.support.model_server import Refusal
from tests.support.waiting import until

LAUNCH = 'use launch {"label": "a"}'


async def first_reply(hub, message):
    async def replies():
        return (await hub.get(f"/messages/{message}"))["replies"]

    return (await until(replies))[0]["text"]


@pytest.mark.parametrize(
    ("command", "answer"), [("/new", "Started a fresh"), ("/undo", "Took back 'use launch")]
)
async def test_leaving_a_turn_withdraws_its_approval(hub, model, command, answer):
    await hub.start()
    asking = await hub.send(LAUNCH)
    await hub.pending_approval()
    assert (await hub.ask(command)).startswith(answer)
    assert (await hub.finished(asking))["state"] == "stopped"
    assert await hub.get("/approvals") == []
    assert (hub.effects, len(model.requests)) == ([], 1)


async def test_retry_asks_anew(hub):
    await hub.start()
    await hub.send(LAUNCH)
    first = await hub.pending_approval()
    retry = await hub.send("/retry")

    async def asked_anew():
        return [found for found in await hub.get("/approvals") if found["id"] != first["id"]]

    assert [found["turn"] for found in await until(asked_anew)] == [retry]


async def test_another_command_says_what_it_waits_for_and_then_runs(hub):
    await hub.start()
    await hub.send(LAUNCH)
    approval = await hub.pending_approval()
    label = await hub.send("/label session Launch")
    assert "waits for an approval" in await first_reply(hub, label)
    await hub.post(f"/approvals/{approval['id']}", approve=True)
    assert (await hub.finished(label))["state"] == "answered"
    assert hub.effects == ["a"]


async def test_a_command_from_before_the_question_does_not_withdraw_it(hub, model):
    await hub.start()
    model.gate.clear()
    await hub.send(LAUNCH)
    new = await hub.send("/new")
    model.gate.set()
    assert "waits for an approval" in await first_reply(hub, new)
    assert len(await hub.get("/approvals")) == 1


async def test_a_command_behind_an_absent_model_is_told_so(hub, model):
    await hub.start()
    model.respond = Refusal(503, headers={"Retry-After": "0.01"})
    await hub.send("hello")
    await hub.event("waiting")
    assert "/stop gives up" in await first_reply(hub, await hub.send("/new"))
