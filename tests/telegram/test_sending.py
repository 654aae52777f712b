import json

import pytest

from tests.support.telegram import GUEST, OWNER
from tests.support.waiting import until

PNG = b"\x89PNG picture"


async def test_passing_faults_lose_nothing_and_only_a_lost_answer_repeats(hub, telegram, settings):
    settings["timeout_s"] = 1
    await hub.start()
    for kind in ("502", "drop-before", "hang", "401", "drop-after"):
        telegram.fail(kind, "sendMessage")
        telegram.say(kind)
        await telegram.sees(kind)
    await until(lambda: len(telegram.texts()) == 6)
    expected = ["502", "drop-before", "hang", "401", "drop-after", "drop-after"]
    assert telegram.texts() == [f"echo: {kind}" for kind in expected]
    sends = telegram.called("sendMessage")
    assert all(call.params["link_preview_options"]["is_disabled"] for call in sends)


async def test_a_flood_wait_is_obeyed_across_a_restart(hub, telegram, model):
    await hub.start()
    telegram.fail("429", "sendMessage", retry_after=6)
    telegram.say("first")

    async def recorded():
        return telegram.called("sendMessage") and "429" in str(await hub.get("/messages/last"))

    await until(recorded)
    [refused] = telegram.called("sendMessage")
    await hub.restart_after_kill()
    model.chunk_chars, model.chunk_delay_s = 1, 0.1  # slow enough for a preview
    telegram.say("second")
    await telegram.sees("echo: second")
    later = [c for c in telegram.calls if c.params.get("chat_id") == OWNER and c.at > refused.at]
    assert later[0].at >= refused.at + 6
    assert telegram.texts() == ["echo: first", "echo: second"]


async def test_a_chat_that_blocks_the_bot_holds_up_nobody(hub, telegram):
    block = telegram.fail("403", "sendMessage", when=lambda c: c.params["chat_id"] == GUEST)
    await hub.start()
    telegram.say("unheard", user=GUEST)
    await until(lambda: not block.times)
    telegram.say("unblocked", user=GUEST)
    await telegram.sees("echo: unblocked", GUEST)
    assert "echo: unheard" not in telegram.texts(GUEST)


async def test_a_server_that_is_restarting_or_logged_out_loses_no_reply(hub, telegram):
    telegram.fail("500", "sendMessage")
    telegram.fail("logged-out", "sendMessage")
    telegram.say("hello")
    await hub.start()
    await until(telegram.texts)
    assert telegram.texts() == ["echo: hello"]


@pytest.mark.parametrize("lost", ["closed_topics", "deleted_topics"])
async def test_a_reply_to_a_vanished_topic_goes_to_the_main_chat(hub, telegram, model, lost):
    model.gate.clear()
    model.script = ["**long** " + "word " * 1000 + "end"]
    telegram.say("in the topic", topic=42)
    await hub.start()
    await until(lambda: model.requests)
    await hub.kill()
    getattr(telegram, lost).add(42)
    model.gate.set()
    await hub.start()
    await telegram.sees("end")
    note, first, _ = telegram.chats[OWNER]
    assert "topic" in note.text
    assert (first.topic, first.entities[0]["type"]) == (None, "bold")


async def test_files_and_images_go_out(hub, telegram):
    await hub.start()
    for name, content, caption, kind in [
        ("chart.PNG", PNG, "a chart", "photo"),
        ("broken.png", b"no image", "", "document"),
        ('öz "et".txt', b"words", "long " * 300, "document"),
    ]:
        (hub.home / name).write_bytes(content)
        telegram.chats.clear()
        telegram.say(f"use share {json.dumps({'path': name, 'caption': caption})}")
        await telegram.sees("echo")
        file, *rest, _ = telegram.chats[OWNER]
        assert (file.kind, file.file) == (kind, (name.replace('"', "_"), content))
        assert "".join(shown.text for shown in [file, *rest]) == caption
