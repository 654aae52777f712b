import json

from acp import RequestError

from tests.support.waiting import until

LAUNCH = 'use launch {"label": "a ``` b"}'
ASKING = """
def ask(event, ctx):
    return {"block": True, "reason": f"said {ctx.ui.confirm('Go on?')}"}

def register(api):
    api.on("tool_call", ask)
"""


async def test_only_the_approve_option_runs_the_call_that_was_shown(hub, editor):
    for refusal in ("reject_once", "an option that was not offered"):
        editor.choices.put_nowait(refusal)
        await editor.ask(LAUNCH)
        assert "denied" in editor.said
    assert hub.effects == []

    editor.choices.put_nowait("allow_once")
    assert await editor.ask(LAUNCH) == "end_turn"
    question = editor.questions[-1]
    assert question.tool_call_id == editor.of("tool_call")[0].tool_call_id
    assert question.raw_input == {"label": "a ``` b"}
    why = "This tool can act outside tau."
    shown = f"````\nRun launch for 'editor', a program?\nlabel: a ``` b\n{why}\n````"
    assert question.content[0].content.text == shown
    news = editor.of("tool_call_update")
    assert "Approved (editor)." in news[0].content[0].content.text
    assert news[-1].status == "completed"
    assert len(hub.effects) == 1

    file = editor.project / "new.txt"
    prompt = editor.start(f"use write {json.dumps({'path': str(file), 'content': 'hi'})}")
    await until(lambda: len(editor.questions) == 4)
    assert not file.exists()
    editor.choices.put_nowait("allow_once")
    await prompt
    assert file.read_text() == "hi"


async def test_a_request_ends_when_another_window_answers_or_the_turn_is_cancelled(hub, editor):
    owners = await hub.send(LAUNCH)
    not_ours = await hub.pending_approval()

    prompt = editor.start('use launch {"label": "ours"}')
    await until(lambda: editor.questions)
    [ours] = [found for found in await hub.get("/approvals") if found != not_ours]
    await hub.post(f"/approvals/{ours['id']}", approve=True)
    assert await prompt == "end_turn"
    await until(lambda: editor.taken_back)

    prompt = editor.start('use launch {"label": "cancelled"}')
    await until(lambda: len(editor.questions) == 2)
    await editor.agent.cancel(session_id=editor.session)
    assert await prompt == "cancelled"
    assert editor.of("tool_call_update")[-1].status == "failed"

    assert [question.raw_input["label"] for question in editor.questions] == ["ours", "cancelled"]
    assert await hub.get("/approvals") == [not_ours]
    assert (await hub.get(f"/messages/{owners}"))["state"] == "open"
    assert len(hub.effects) == 1


async def test_an_editor_that_cannot_ask_leaves_it_to_the_other_windows(hub, editor):
    editor.choices.put_nowait(RequestError.method_not_found("session/request_permission"))
    prompt = editor.start(LAUNCH)
    await until(lambda: "another window" in str(editor.of("tool_call_update")))
    await hub.post(f"/approvals/{(await hub.pending_approval())['id']}", approve=False)
    assert await prompt == "end_turn"
    assert hub.effects == []


async def test_an_extensions_question_is_answered_with_yes_or_no(hub, editor):
    (hub.home / "extensions").mkdir()
    (hub.home / "extensions/asking.py").write_text(ASKING)
    await hub.ask("/reload")
    for choice, outcome in (("allow_once", "said True"), ("reject_once", "said False")):
        editor.choices.put_nowait(choice)
        await editor.ask('use read {"path": "x"}')
        question = editor.questions[-1]
        assert (question.title, editor.options) == ("tau has a question", ["Yes", "No"])
        assert "Go on?" in question.content[0].content.text
        assert outcome in editor.said
        statuses = {news.tool_call_id: news.status for news in editor.of("tool_call_update")}
        assert statuses[question.tool_call_id] == "completed"


async def test_a_move_to_another_session_is_told(editor):
    await editor.ask("hello")
    await editor.ask("/new")
    assert "The history above has changed." in editor.said
