import json
import os
import signal
import subprocess
import sys

import pytest
from aiohttp import web

from hub.channel import MAX_TEXT_CHARS
from tests.support.hub_process import Finished
from tests.support.model_server import Call, Cut, Refusal
from tests.support.waiting import until

LAUNCH = 'use launch {"label": "rocket"}'
ESCAPES = "a\x1b]0;title\x07b"


async def test_stdout_holds_the_final_reply_alone(hub, model):
    await hub.start()
    model.script = [Call("look", {"label": "x"}, text="Let me look."), Cut("Half a"), "Found it."]
    assert await hub.tau("chat", "-p", "where?") == Finished(0, "Found it.\n", "")


async def test_piped_input_is_context_or_else_the_text(hub, model):
    await hub.start()
    assert (await hub.tau("chat", "-p", "Review", stdin="/new\r\nline two\r\n")).code == 0
    assert model.requests[0].mentions("/new\nline two")
    assert model.requests[0].mentions("Review")
    assert (await hub.tau("chat", stdin="\ufeffhello\n")).out == "echo: hello\n"
    assert "/stop" in (await hub.tau("chat", stdin="/help\n")).out


async def test_the_longest_input_is_taken(hub, model):
    await hub.start()
    model.script = ["Read."]
    result = await hub.tau("chat", stdin="🙂" * MAX_TEXT_CHARS)
    assert (await hub.get("/messages/last"))["text"] == "🙂" * MAX_TEXT_CHARS, result


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["-p"], b" \n", "nothing to send"),
        (["-p", "hi"], b"\xff\xfe\x00", "not UTF-8"),
        (["-p", "hi"], b"x" * MAX_TEXT_CHARS, "1,000,000"),
        (["-p"], b"x" * 3 * MAX_TEXT_CHARS, "1,000,000"),
    ],
    ids=["empty", "binary", "too long together", "too long"],
)
async def test_bad_input_is_refused_before_any_hub_starts(piped, home, arguments, stdin, cause):
    result = await (await piped(*arguments, stdin=subprocess.PIPE)).finished(stdin)
    assert result.code != 0
    assert cause in result.err
    assert "Traceback" not in result.err
    assert not (home / "data").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
async def test_a_stdin_left_open_is_not_waited_for(hub, piped):
    await hub.start()
    reading, writing = os.pipe()
    result = await (await piped("-p", "hi", stdin=reading)).finished()
    os.close(reading)
    os.close(writing)
    assert result.out == "echo: hi\n"


async def test_a_slow_command_in_a_pipeline_is_waited_for(hub, model, piped):
    await hub.start()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as slow:  # noqa: ASYNC220
        chat = await piped("-p", "hi", stdin=slow.stdout)
        await chat.says("Waiting for piped input")
        slow.stdin.write(b"late words")
    assert (await chat.finished()).code == 0
    assert model.requests[0].mentions("late words")


async def test_json_gives_this_turn_only(hub, model, piped):
    await hub.start()
    model.gate.clear()
    await hub.send("first", conversation="work")
    await until(lambda: model.requests)
    chat = await piped("--json", "--conversation", "Work", "second")
    await until(lambda: any(event.get("text") == "second" for event in hub.events))
    model.gate.set()
    result = await chat.finished()
    events = [json.loads(line) for line in result.out.splitlines()]
    assert [e["text"] for e in events if e["type"] == "reply"] == ["echo: second"]
    assert (events[0]["type"], events[-1]["type"], result.code) == ("message", "done", 0)


async def test_a_bad_conversation_name_is_refused(hub):
    await hub.start()
    result = await hub.tau("chat", "--conversation", "a b/ü", "-p", "hi")
    assert (result.code, result.out) == (1, "")
    assert "conversation" in result.err
    assert "Traceback" not in result.err


async def test_a_failed_turn_gives_its_reason(hub, model):
    await hub.start()
    model.respond = Refusal(400, "That is malformed.")
    result = await hub.tau("chat", "-p", "hi")
    assert (result.code, result.out) == (1, "")
    assert "That is malformed" in result.err


async def test_an_absent_model_leaves_the_message_kept(hub, model):
    await hub.start()
    model.respond = Refusal(429, "Slow down.", {"Retry-After": "3600"})
    for text in ("first", "second"):
        result = await hub.tau("chat", "-p", text)
        assert (result.code, result.out) == (1, "")
        assert "kept" in result.err
        assert (await hub.get("/messages/last"))["state"] == "open"


async def test_ctrl_c_stops_the_turn(hub, piped):
    await hub.start()
    chat = await piped("-p", 'use look {"label": "x", "seconds": 60}')
    await until(lambda: hub.effects)
    chat.process.send_signal(signal.SIGINT)
    assert await chat.finished() == Finished(130, "", "Stopped.\n")
    assert hub.effects == ["x", "x cancelled"]


async def test_ctrl_c_spares_the_turn_that_is_ahead(hub, model, piped):
    await hub.start()
    model.gate.clear()
    ahead = await hub.send("first")
    chat = await piped("-p", 'use look {"label": "x", "seconds": 60}')
    await until(lambda: sum(event["type"] == "message" for event in hub.events) == 2)
    chat.process.send_signal(signal.SIGINT)
    assert (await chat.finished()).code == 130
    model.gate.set()
    assert ((await hub.finished(ahead))["state"], hub.effects) == ("answered", [])


async def test_a_file_is_named_on_stderr(hub, home):
    await hub.start()
    (home / "notes.txt").write_text("notes")
    result = await hub.tau("chat", "-p", 'use share {"path": "notes.txt", "caption": "Here"}')
    assert result.err.startswith("Here\nFile: /")
    assert result.out.startswith("echo:")


async def test_a_closed_pipe_is_no_error_to_print(hub, piped):
    await hub.start()
    reading, writing = os.pipe()
    os.close(reading)
    chat = await piped("--json", "hi", stdout=writing)
    os.close(writing)
    assert await chat.process.communicate() == (None, b"")


async def test_escapes_are_spelled_out_on_a_terminal_only(hub, model, terminal):
    await hub.start()
    model.respond = ESCAPES
    assert (await hub.tau("chat", "-p", "hi")).out == f"{ESCAPES}\n"
    chat = terminal("-p", "hi")
    assert await chat.status() == 0
    assert chat.output == "a\\x1b]0;title\\x07b\r\n"


async def test_an_approval_waits_for_another_window(hub, piped):
    await hub.start()
    chat = await piped("-p", LAUNCH)
    await chat.says("another window")
    await hub.post(f"/approvals/{(await hub.pending_approval())['id']}", approve=True)
    assert (await chat.finished()).out == "echo: did rocket\n"


async def test_an_approval_is_asked_on_the_terminal(hub, model, terminal):
    await hub.start()
    model.gate.clear()
    chat = terminal("-p", LAUNCH)
    await until(lambda: model.requests)
    chat.type("y\r")
    model.gate.set()
    await chat.shows("Approve?")
    chat.paste("y")
    chat.type("\r")
    await chat.shows("Approve?")
    assert not hub.effects
    chat.type("y\r")
    await chat.shows("echo: did rocket")
    assert await chat.status() == 0


async def test_the_question_ends_when_another_window_answers(hub, terminal):
    await hub.start()
    chat = terminal("-p", LAUNCH)
    await chat.shows("Approve?")
    await hub.post(f"/approvals/{(await hub.pending_approval())['id']}", approve=False)
    assert await chat.status() == 0
    assert not hub.effects


async def test_nothing_heavy_is_imported(hub):
    await hub.start()
    hub.env["PYTHONPROFILEIMPORTTIME"] = "1"
    result = await hub.tau("chat", "-p", "hi")
    imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert "hub.client.api" in imported
    assert not imported & {"aiohttp", "asyncio", "prompt_toolkit", "pydantic", "rich", "structlog"}


async def test_subtasks_report_at_a_terminal_but_not_into_a_pipe(hub, terminal, model):
    await hub.start()
    script = [Call("delegate", {"tasks": [{"task": "count"}]}), "Three.", "It is three."]
    model.script = script * 2
    assert (await hub.tau("chat", "-p", "Go")).err == ""
    chat = terminal("-p", "Go")
    await chat.shows("): done")
    await chat.shows("It is three.")


@pytest.mark.parametrize("options", [(), ("--json",)])
async def test_a_turn_that_summarises_is_answered(hub, model, options):
    hub.settings["models"]["roles"]["brain"]["context_window"] = 8000
    await hub.start()
    model.respond = lambda request: "Short." if request.tools else "A summary."
    model.script = ["Long. " * 6000]
    await hub.ask("Tell me all.")
    result = await hub.tau("chat", "-p", *options, "And now?")
    assert (result.code, result.err) == (0, "")
    assert model.requests[-1].mentions("A summary.")
    assert ('"compaction"' in result.out) if options else (result.out == "Short.\n")
    assert (await hub.tau("chat", "-p", *options, "/compact")).code == 0


async def test_an_answer_that_is_cut_off_is_no_success(hub, aiohttp_server):
    async def cut_off(request):
        choice = {"index": 0, "delta": {"content": "Half"}, "finish_reason": "length"}
        stream = f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n"
        return web.Response(text=stream, content_type="text/event-stream")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", cut_off)
    server = await aiohttp_server(app)
    hub.settings["models"]["roles"]["brain"]["base_url"] = str(server.make_url("/v1"))
    await hub.start()
    result = await hub.tau("chat", "-p", "Write it all.")
    assert (result.code, result.out) == (1, "Half\n")
    assert "cut off" in result.err
