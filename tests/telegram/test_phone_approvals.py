"""When an approval from another window reaches the phone, and a yes that quotes it."""

from tests.chat.test_answers import delivered
from tests.chat.test_approvals import outcome
from tests.support.chat_server import OWNER

LAUNCH = 'use launch {"label": "rocket"}'


async def start(hub, phone_after_s):
    hub.settings["hub"]["phone_after_s"] = phone_after_s
    await hub.start()
    await hub.service("telegram", "running")


async def test_the_phone_is_asked_only_once_the_window_has_closed(hub, telegram):
    await start(hub, 600)
    async with await hub.request("GET", "/events?window=desk") as window:
        turn = await hub.send(LAUNCH, window="desk")
        await hub.post(f"/approvals/{(await hub.pending_approval())['id']}", approve=False)
        await hub.finished(turn)
        await hub.send(LAUNCH, window="desk")
        await hub.pending_approval()
        telegram.say("/help")
        await telegram.sees("/approve")
        assert len(telegram.replies(OWNER)) == 1
        window.close()
    await telegram.question()


async def test_the_phone_is_asked_at_once_for_a_window_that_cannot_answer(hub, telegram):
    await start(hub, 600)
    async with await hub.request("GET", "/events?window=desk&asks=false"):
        await hub.send(LAUNCH, window="desk")
        await telegram.question()


async def test_the_phone_is_asked_after_the_wait_and_takes_a_yes_in_reply(hub, telegram):
    await start(hub, 0.5)
    async with await hub.request("GET", "/events?window=desk"):
        await hub.send(LAUNCH, window="desk")
        question = await delivered(hub, await telegram.question())
    telegram.say("yes", reply_to_message={"message_id": question.id, "text": question.text})
    assert "approved" in await outcome(question)
