"""The official client against a real hub."""

import asyncio
import json
import sqlite3
from contextlib import closing, suppress

import pytest
from a2a.client import A2AClientError
from a2a.types import (
    CancelTaskRequest,
    GetExtendedAgentCardRequest,
    GetTaskRequest,
    Part,
    SubscribeToTaskRequest,
    TaskState,
)
from a2a.utils import errors

from hub.programs.tokens import Tokens
from hub.programs.turns import MAX_OPEN
from tau_core.home import Home
from tests.support.model_server import Call, Cut, Refusal
from tests.support.waiting import until


def answer_of(task):
    return "".join(part.text for artifact in task.artifacts for part in artifact.parts)


def assembled(responses):
    text = ""
    for update in (r.artifact_update for r in responses if r.HasField("artifact_update")):
        text = text * update.append + update.artifact.parts[0].text
    return text


async def test_a_conversation_is_a_programs_own(hub, model, connect):
    (hub.home / "user.md").write_text("The owner's secret")
    await hub.start()
    await hub.ask("private words")
    ada, bob = await connect("ada"), await connect("bob")

    first = await ada.send("one", message_id="m1")
    assert (first.status.state, answer_of(first)) == (TaskState.TASK_STATE_COMPLETED, "echo: one")
    data = Part(data={"struct_value": {"city": "İzmir"}})
    await ada.send("two", parts=[data], context_id=first.context_id)
    request = model.requests[-1]
    assert request.mentions("echo: one")
    assert request.mentions('{"city": "İzmir"}')
    assert not request.mentions("private words")
    assert not request.mentions("owner's secret")
    assert request.tools == ["current_time"]

    calls = len(model.requests)
    assert await ada.send("one", message_id="m1") == first
    assert len(model.requests) == calls

    for name in (first.context_id, "main", "../Main@x ü"):
        assert (await bob.send("three", message_id="m1", context_id=name)).context_id == name
        assert len(model.requests[-1].messages) == 2
    for task_id in (first.id, first.id[:6], "last", ""):
        with pytest.raises(errors.TaskNotFoundError):
            await bob.client.get_task(GetTaskRequest(id=task_id))
    assert "owner's private chats" in (await bob.send("/memory")).status.message.parts[0].text
    assert "/new" in answer_of(await bob.send("/help"))

    model.script = [Refusal(400, "No such thing.")]
    failed = await ada.send("four")
    assert (failed.status.state, answer_of(failed)) == (TaskState.TASK_STATE_FAILED, "")
    assert "The model refused" in failed.status.message.parts[0].text
    assert "No such thing" not in str(failed)  # the provider's words are about the owner's account
    assert "No such thing" in (await hub.finished(failed.id))["reason"]
    with closing(sqlite3.connect(hub.home / "data/tau.db")) as db:
        assert not db.execute("SELECT * FROM outbox WHERE finished_at IS NULL").fetchall()


async def test_a_stream_adds_up_to_the_answer_and_only_the_owner_approves(hub, model, connect):
    hub.settings["guests"] = {"tools": ["launch"]}
    await hub.start()
    ada = await connect("ada", streaming=True)
    model.script = [Call("launch", {"label": "x"}, "Let me see."), Cut("void"), "word " * 30]
    responses = []
    async for response in ada.stream("go"):
        responses.append(response)
        if "approve launch" in str(response.status_update.status.message):
            approval = await hub.pending_approval()
            assert "'ada', a program" in approval["text"]
            assert not hub.effects
            await hub.post(f"/approvals/{approval['id']}", approve=True)
    assert hub.effects == ["x"]
    assert responses[-1].status_update.status.state == TaskState.TASK_STATE_COMPLETED
    assert responses[-2].artifact_update.last_chunk
    assert sum(response.artifact_update.append for response in responses) > 3
    stored = await ada.client.get_task(GetTaskRequest(id=responses[0].task.id))
    assert assembled(responses) == answer_of(stored) == "Let me see.\n\n" + "word " * 30


async def test_only_its_caller_cancels_a_task_and_open_ones_are_limited(hub, model, connect):
    await hub.start()
    ada, bob = await connect("ada"), await connect("bob")
    model.gate.clear()
    tasks = [await ada.begin(f"job {n}", context_id="c", message_id=f"m{n}") for n in range(3)]
    burst = (ada.begin("more", context_id="c") for _ in range(MAX_OPEN))
    outcomes = await asyncio.gather(*burst, return_exceptions=True)
    refusals = [each for each in outcomes if isinstance(each, errors.InvalidRequestError)]
    assert ["unfinished" in str(refusal) for refusal in refusals] == [True] * 3
    tasks += [each for each in outcomes if not isinstance(each, Exception)]
    assert (await ada.begin("job 1", context_id="c", message_id="m1")).id == tasks[1].id
    with pytest.raises(errors.TaskNotFoundError):
        await bob.client.cancel_task(CancelTaskRequest(id=tasks[0].id))
    for task in [*tasks[:2:-1], tasks[0]]:
        cancelled = await ada.client.cancel_task(CancelTaskRequest(id=task.id))
        assert cancelled.status.state == TaskState.TASK_STATE_CANCELED
    with pytest.raises(errors.TaskNotCancelableError):
        await ada.client.cancel_task(CancelTaskRequest(id=tasks[0].id))
    model.gate.set()
    assert answer_of(await ada.send("last", context_id="c")) == "echo: last"
    assert answer_of(await ada.client.get_task(GetTaskRequest(id=tasks[2].id))) == "echo: job 2"


async def test_a_task_outlives_a_kill(hub, model, connect):
    await hub.start()
    model.gate.clear()
    task = await (await connect("ada")).begin("slow", message_id="m1")
    await until(lambda: model.requests)
    await hub.restart_after_kill()
    ada = await connect("ada", streaming=True)
    stream = ada.client.subscribe(SubscribeToTaskRequest(id=task.id))
    assert (await anext(stream)).task.status.state == TaskState.TASK_STATE_WORKING
    model.gate.set()
    assert assembled([response async for response in stream]) == "echo: slow"
    again = await ada.send("slow", message_id="m1")
    assert (again.id, answer_of(again), len(model.requests)) == (task.id, "echo: slow", 2)


async def test_revoking_ends_a_stream_and_spares_the_others(hub, model, connect):
    await hub.start()
    model.gate.clear()
    ada, bob = [(await connect(name, streaming=True)).stream("hi") for name in ("ada", "bob")]
    await anext(ada), await anext(bob)
    assert (await hub.tau("token", "revoke", "ada")).code == 0
    rest = []
    with suppress(A2AClientError):  # the line is cut, unless the task is stopped first
        async for response in ada:
            rest.append(response.status_update.status.state)
    assert rest in ([], [TaskState.TASK_STATE_CANCELED])
    model.gate.set()
    assert assembled([response async for response in bob]) == "echo: hi"


@pytest.mark.parametrize("while_down", [False, True])
async def test_revoking_stops_the_tasks_that_nobody_follows(hub, model, connect, while_down):
    await hub.start()
    model.gate.clear()
    ada = await connect("ada")
    tasks = [await ada.begin("job", context_id="c") for _ in range(3)]
    if while_down:
        await hub.kill()
    Tokens(Home(hub.home)).revoke("ada")
    if while_down:
        await hub.start()
    assert [(await hub.finished(task.id))["state"] for task in tasks] == ["stopped"] * 3


async def test_the_public_card_holds_nothing_private_and_loads_no_sdk(hub, model, connect):
    (hub.home / "prompts").mkdir()
    (hub.home / "prompts/diary.md").write_text("Write about Ada.")
    hub.settings["guests"] = {"commands": ["help", "diary"]}
    hub.env["PYTHONVERBOSE"] = "1"
    await hub.start()
    await hub.ask("hello")
    assert not any("agent" in tool for tool in model.requests[0].tools)
    ada = await connect("ada")
    async with await hub.request("GET", "/.well-known/agent-card.json", headers={}) as response:
        assert [skill["id"] for skill in (await response.json())["skills"]] == ["chat", "/help"]
    assert "import 'a2a'" not in hub.output
    assert "openapi" not in hub.output
    card = await ada.client.get_extended_agent_card(GetExtendedAgentCardRequest())
    assert {skill.id for skill in card.skills} == {"chat", "/help", "/diary"}
    assert "import 'a2a'" in hub.output


def frame(method="SendMessage", **message):
    message = {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "hi"}]} | message
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}})


async def test_a_malformed_frame_gets_the_protocols_error(hub, model):
    await hub.start()
    await hub.service("a2a", "running")
    token = Tokens(Home(hub.home)).create("ada", ["ask"])
    headers = {"Authorization": f"Bearer {token}", "A2A-Version": "1.0"}
    headers |= {"Content-Type": "application/json"}
    for body, code in [
        (b"", -32700),
        (b"{nope", -32700),
        (b"\xff\xfe\xfd", -32700),
        (b"[" * 100_000, -32700),
        (frame(contextId="x" * 1001), -32602),
        (b"[]", -32600),
        (b"7", -32600),
        (frame("message/send"), -32601),
        (frame(parts=7), -32602),
        (frame(parts=[]), -32602),
        (frame("SendStreamingMessage", parts=[{"text": " "}]), -32602),
        (frame(parts=[{"text": "\ud800"}]), -32602),
        (frame(parts=[{"text": "x" * 1_000_001}]), -32602),
        (frame(contextId="x" * 2000), -32602),
        (frame(parts=[{"raw": "aGk="}]), -32005),
        (frame(taskId="unknown"), -32001),
        (frame("ListTasks"), -32004),
        (frame("GetTaskPushNotificationConfig"), -32003),
    ]:
        async with await hub.request("POST", "/a2a", data=body, headers=headers) as response:
            assert (await response.json())["error"]["code"] == code, body[:200]
    assert not model.requests
    assert await hub.ask("still there?") == "echo: still there?"
    assert "Traceback" not in hub.output


async def test_an_unnamed_conversation_goes_with_its_last_task(hub, connect):
    async def conversations():
        return {each["name"].rpartition(":")[2] for each in await hub.get("/conversations")}

    async def is_forgotten():
        return old.context_id not in await conversations()

    await hub.start()
    ada = await connect("ada")
    old, recent = await ada.send("old"), await ada.send("recent")
    await ada.send("named", context_id="garden")
    assert {old.context_id, recent.context_id, "garden"} == await conversations()
    await hub.stop()
    with closing(sqlite3.connect(hub.home / "data/tau.db")) as db, db:
        db.execute("DELETE FROM inbox WHERE id != ?", (recent.id,))
    await hub.start()
    await until(is_forgotten)
    assert await conversations() == {recent.context_id, "garden"}
