import asyncio
import io

import pytest
from aiohttp import web

from channels.telegram.api import BotApi
from channels.telegram.settings import Settings
from hub.channel import RetryLater
from tests.support.model_server import Call
from tests.support.telegram import OWNER, TOKEN
from tests.support.waiting import until


@pytest.mark.parametrize("fault", ["hang", "drop-before"])
async def test_text_passes_a_stuck_file_even_across_a_kill(hub, telegram, fault):
    (hub.home / "report").write_text("words")
    stuck = telegram.fail_always(fault, "sendDocument")
    telegram.say('use share {"path": "report"}')
    await hub.start()
    await telegram.sees("echo")
    await hub.restart_after_kill()
    telegram.say("/stop")
    await telegram.sees("Nothing is running")
    stuck.times = 0
    await hub.restart_after_kill()
    await until(lambda: [shown for shown in telegram.chats[OWNER] if shown.file])


async def test_text_passes_the_file_of_a_long_reply(hub, telegram, model):
    model.script, model.chunk_chars = ["word " * 9000], 50_000
    telegram.fail_always("hang", "sendDocument")
    telegram.say("go")
    await hub.start()
    await until(lambda: telegram.called("sendDocument"))
    telegram.say("next")
    await telegram.sees("echo: next")


async def test_an_upload_may_take_long_but_not_stand_still(telegram, aiohttp_raw_server):
    async def take_slowly(request):
        for _ in range(45):
            await request.content.readexactly(2**20)
            await asyncio.sleep(0.1)  # in all, half as long again as an upload may stand still
        await request.release()
        return web.json_response({"ok": True, "result": "taken"})

    url = str((await aiohttp_raw_server(take_slowly)).make_url(""))
    api = BotApi(TOKEN, Settings(api_url=url, timeout_s=0.2), {})
    assert await api.upload("document", "big", io.BytesIO(bytes(48 * 2**20))) == "taken"
    await api.close()

    telegram.fail("hang", "sendDocument")
    api = BotApi(TOKEN, Settings(api_url=telegram.url, timeout_s=0.01), {})
    with pytest.raises(RetryLater, match="did not answer"):
        await api.upload("document", "small", io.BytesIO(b"words"))
    await api.close()


async def test_stop_gives_up_the_turns_upload(hub, telegram, model):
    (hub.home / "report").write_text("words")
    model.script = [Call("share", {"path": "report"}), Call("look", {"label": "a", "seconds": 600})]
    stuck = telegram.fail_always("hang", "sendDocument")
    telegram.say("go")
    await hub.start()
    await until(lambda: telegram.called("sendDocument") and len(model.requests) == 2)
    telegram.say("/stop")
    await telegram.sees("Stopped")
    stuck.times = 0
    await hub.restart_after_kill()
    telegram.say("next")
    await telegram.sees("echo")
    assert len(telegram.called("sendDocument")) == 1
