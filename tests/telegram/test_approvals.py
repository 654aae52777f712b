import copy
import json

from tests.support.telegram import GUEST, OWNER, STRANGER, Shown
from tests.support.waiting import until


async def ask_to_launch(telegram, label="rocket"):
    telegram.say(f"use launch {json.dumps({'label': label})}")
    return await telegram.question()


async def outcome(question):
    await until(lambda: not question.buttons)
    return question.text.rpartition("\n")[2].lower()


async def test_a_tap_overtakes_the_waiting_turn_and_counts_once(hub, telegram):
    await hub.start()
    question = await ask_to_launch(telegram)
    as_asked = copy.copy(question)
    assert list(question.buttons) == ["Approve", "Deny"]
    telegram.say("meanwhile", user=GUEST)
    await telegram.sees("echo: meanwhile", GUEST)
    for label in ("Approve", "Approve", "Deny"):
        telegram.tap(as_asked, label)
    await telegram.sees("did rocket")
    assert "approved" in await outcome(question)
    assert question.text.startswith(as_asked.text)
    await until(lambda: len(telegram.toasts) == 3)
    assert hub.effects == ["rocket"]


async def test_only_the_owner_can_answer(hub, telegram):
    await hub.start()
    question = await ask_to_launch(telegram)
    telegram.tap(question, "Approve", user=GUEST)
    telegram.tap(question, "Approve", user=STRANGER)
    telegram.tap(question, "Deny")
    assert "denied" in await outcome(question)
    await telegram.sees("echo")
    assert hub.effects == []


async def test_a_tap_that_does_nothing_is_still_answered(hub, telegram):
    await hub.start()
    buttons = {"Choice": "choose:abc #1", "Unknown": "older-version"}
    for label in buttons:
        telegram.tap(Shown(1, GUEST, None, "", [], buttons), label, user=GUEST)
    await until(lambda: telegram.toasts == ["", ""])
    assert not telegram.texts(GUEST)


async def test_long_arguments_are_shown_in_full_and_survive_a_restart(hub, telegram, model):
    label = "".join(f"*{n}*_" for n in range(1500))
    model.chunk_chars = 4000
    await hub.start()
    question = await ask_to_launch(telegram, label)
    assert label in "".join(telegram.texts())
    assert question is telegram.chats[OWNER][-1]
    await hub.stop()
    telegram.tap(question, "Approve")
    telegram.fail("drop-after", "editMessageText")
    await hub.start()
    await telegram.sees("echo")
    assert "approved" in await outcome(question)
    assert sum("Approved" in text for text in telegram.texts()) == 1
    assert hub.effects == [label]


async def test_a_tap_after_expiry_runs_nothing(hub, telegram):
    hub.settings["hub"]["approval_timeout_s"] = 1
    await hub.start()
    question = await ask_to_launch(telegram)
    as_asked = copy.copy(question)
    assert "expired" in await outcome(question)
    telegram.tap(as_asked, "Approve")
    await until(lambda: telegram.toasts)
    assert ("expired" in telegram.toasts[0].lower(), hub.effects) == (True, [])


async def test_stop_withdraws_the_question(hub, telegram):
    await hub.start()
    question = await ask_to_launch(telegram)
    as_asked = copy.copy(question)
    telegram.say("/stop")
    assert "withdrawn" in await outcome(question)
    telegram.tap(as_asked, "Approve")
    await until(lambda: telegram.toasts)
    assert hub.effects == []


async def test_an_answer_from_another_window_is_shown_even_if_the_question_is_gone(hub, telegram):
    await hub.start()
    await hub.service("telegram", "running")
    await hub.send('use launch {"label": "rocket"}')
    telegram.chats[OWNER].remove(await telegram.question())
    await hub.post(f"/approvals/{(await hub.pending_approval())['id']}", approve=True)
    assert "rocket" in (await telegram.sees("Approved")).text
