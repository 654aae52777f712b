import contextlib
import sqlite3

from tests.support.model_server import Call
from tests.support.telegram import OWNER
from tests.support.waiting import until


async def test_telegram_and_the_terminal_share_one_conversation(hub, telegram, model):
    await hub.start()
    telegram.say("from the phone")
    await telegram.sees("echo: from the phone")
    chat = await hub.tau("chat", "-p", "from the desk")
    assert chat.out.strip() == "echo: from the desk"
    assert model.requests[-1].mentions("echo: from the phone")
    telegram.say("again")
    await telegram.sees("echo: again")
    assert model.requests[-1].mentions("echo: from the desk")
    assert telegram.texts() == ["echo: from the phone", "echo: again"]


async def test_a_backlog_is_answered_in_order(hub, telegram):
    for text in ("one", "two", "three"):
        telegram.say(text)
    await hub.start()
    await telegram.sees("three")
    words = " ".join(telegram.texts()).split()
    assert [word for word in words if word.isalpha()] == ["one", "two", "three"]
    assert not any("drop_pending_updates" in call.params for call in telegram.calls)
    assert all(call.params["allowed_updates"] for call in telegram.called("getUpdates"))


async def test_an_update_served_again_after_a_kill_is_answered_once(hub, telegram, model):
    telegram.fail("hang", "getUpdates", when=lambda call: "offset" in call.params)
    telegram.say("once")
    await hub.start()
    await telegram.sees("echo: once")

    async def delivery_is_on_record():
        return "delivered" in str((await hub.get("/messages/last"))["trail"])

    await until(delivery_is_on_record)
    await hub.kill()
    assert telegram.pending
    await hub.start()
    await until(lambda: not telegram.pending)
    telegram.say("next")
    await telegram.sees("echo: next")
    assert telegram.texts() == ["echo: once", "echo: next"]
    assert len(model.requests) == 2


async def test_a_confirmed_message_survives_a_kill_and_its_tool_is_not_rerun(hub, telegram, model):
    def call_then_hold(_):
        model.gate.clear()
        return Call("jot", {"label": "note"})

    model.script = [call_then_hold]
    await hub.start()
    telegram.say("write it down")
    await until(lambda: len(model.requests) == 2 and not telegram.pending)
    await hub.kill()
    model.gate.set()
    await hub.start()
    await telegram.sees("did note")
    assert hub.effects == ["note"]


async def test_an_update_is_not_confirmed_while_it_cannot_be_stored(hub, telegram):
    await hub.start()
    await until(lambda: telegram.polls_in_flight)
    with contextlib.closing(sqlite3.connect(hub.home / "data/tau.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        telegram.say("keep me")
        assert "locked" in (await hub.service("telegram", "degraded"))["reason"]
        assert len(telegram.pending) == 1
    await telegram.sees("echo: keep me")
    await hub.service("telegram", "running")


async def test_update_ids_may_fall_and_repeat(hub, telegram):
    await hub.start()
    for update_id, text in [(727334708, "high"), (117314199, "low"), (727334708, "reused")]:
        telegram.next_update_id = update_id
        telegram.say(text)
        await telegram.sees(f"echo: {text}")
        await until(lambda: not telegram.pending)
        assert telegram.called("getUpdates")[-1].params["offset"] == update_id + 1
    assert telegram.texts(OWNER) == ["echo: high", "echo: low", "echo: reused"]


async def test_an_old_offset_does_not_discard_a_lower_id_after_an_outage(hub, telegram):
    telegram.next_update_id = 900
    telegram.say("high")
    await hub.start()
    await until(lambda: not telegram.pending)
    await telegram.go_offline()
    telegram.next_update_id = 5
    telegram.say("low")
    await telegram.go_online()
    await telegram.sees("low")


async def test_the_owner_is_told_once_of_an_absence_that_outlasted_telegrams_memory(hub, telegram):
    telegram.say("before")
    await hub.start()
    await until(lambda: telegram.texts() and not telegram.pending)
    await hub.stop()
    with contextlib.closing(sqlite3.connect(hub.home / "data/tau.db")) as database, database:
        database.execute("UPDATE state SET value = value - 3 * 86400 WHERE key = 'polled_at'")
    for text in ("after", "later"):
        telegram.say(text)
        await hub.start()
        await telegram.sees(f"echo: {text}")
        await hub.stop()
    assert sum("send it again" in text for text in telegram.texts()) == 1
