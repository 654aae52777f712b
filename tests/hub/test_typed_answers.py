"""Answers over the control API: a plain word, and /approve with a scope."""

import json

from hub.channel import Address, Inbound, Sender, command_in
from hub.conversations import answers
from hub.journal import Journal, approvals, inbox
from hub.journal.approvals import Approval
from tau_core.home import Home

LAUNCH = 'use launch {"label": "rocket"}'
ON_HOST = f"use bash {json.dumps({'command': 'uname', 'host': True})}"


async def test_a_yes_counts_only_for_the_one_approval_that_was_shown(hub):
    await hub.start()
    for manner in ({"spoken": True}, {"context": "Forwarded"}, {"shown": []}):
        await hub.send(LAUNCH)
        await hub.pending_approval()
        await hub.finished(await hub.send("yes", **manner))
    await hub.send(LAUNCH)
    await hub.pending_approval()
    assert await hub.ask("yes", conversation="other") == "echo: yes"
    assert hub.effects == []
    assert await hub.ask("YES") == "Approved (api)."


async def test_a_yes_is_stored_with_its_approval_and_needs_that_to_be_the_only_one(home):
    def say(key, text="yes"):
        return Inbound(key, "main", Address("api", "w"), Sender("owner", "owner"), text)

    def ask(name, at):
        return journal.write(approvals.add, Approval(name, "c", "t", "main", "x", "{}", "", at, 9))

    journal = Journal(Home(home))
    try:
        await ask("first", 0)
        [yes] = await journal.write(answers.accept, [say("1")])
        await journal.write(approvals.settle, "first", "approved")
        await ask("second", yes.received_at)
        assert await journal.write(answers.accept, [say("1")]) == [yes.id]
        await ask("third", yes.received_at)
        await journal.write(answers.accept, [say("2")])
        replayed = [command_in(item.message) for item in await journal.read(inbox.unfinished)]
        assert replayed == [("approve", "first"), None]
    finally:
        await journal.close()


async def test_only_a_scope_that_is_offered_can_be_chosen(hub):
    await hub.start()
    turn = await hub.send(ON_HOST)
    approval = await hub.pending_approval()
    assert approval["scopes"] == ["once", "request", "always"]
    assert "/approve [ID]" in await hub.ask(f"/approve {approval['id']} forever")
    assert await hub.ask(f"/approve {approval['id']} Request") == "Approved for this request (api)."
    await hub.finished(turn)

    await hub.send(LAUNCH)
    approval = await hub.pending_approval()
    assert await hub.ask("/approve always") == "This approval offers only: once."
    body = {"approve": True, "scope": "always"}
    async with await hub.request("POST", f"/approvals/{approval['id']}", json=body) as refusal:
        assert refusal.status == 400
    assert await hub.get("/approvals") == [approval]
