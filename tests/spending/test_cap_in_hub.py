import json

import pytest
from aiohttp import web

from tests.support.telegram import GUEST, Telegram
from tests.support.waiting import until


@pytest.fixture
def priced(hub, model):
    """Each answer costs 40 cents."""
    model.respond = "word" * 400
    hub.settings["models"]["prices"] = {"test-model": {"input": 0, "output": 1000}}
    hub.settings["budget"] = {"daily_usd": 1}
    return hub


async def spend(hub):
    return json.loads((await hub.tau("spend", "--json")).out)


async def test_the_cap_stops_a_turn_outlasts_a_crash_and_can_be_raised(priced, model):
    await priced.start()
    for _ in range(2):
        assert (await priced.ask("hello")).startswith("word")
    refusal = await priced.ask("hello")
    assert "cap of $1.00" in refusal
    assert "/budget 2" in refusal

    await priced.restart_after_kill()
    assert await priced.ask("hello") == refusal
    assert len(model.requests) == 2
    for wrong in ("lots", "-1", "nan", "inf", "1,000", "1e9"):
        assert "as in /budget 10" in await priced.ask(f"/budget {wrong}")
    assert "cap is $2.50, and $0.80 is spent" in await priced.ask("/budget $2.5")

    await priced.restart_after_kill()
    assert (await priced.ask("continue")).startswith("word")
    usage = await priced.ask("/usage")
    assert usage.startswith("Today: $1.20 of $2.50\nopenai/test-model: $1.20, 3 calls")
    await priced.stop()
    assert (await priced.tau("spend")).out.strip() == usage


async def test_why_shows_what_each_call_cost(priced):
    await priced.start()
    await priced.ask("hello")
    assert "tokens in, 400 out, $0.40)" in await priced.ask("/why")


async def test_a_reply_that_the_cap_cuts_off_says_so(priced, aiohttp_server):
    async def write_to_the_limit(request):
        usage = {"completion_tokens": (await request.json())["max_tokens"]}
        choice = {"delta": {"content": "Once upon"}, "finish_reason": "length"}
        chunk = json.dumps({"choices": [choice], "usage": usage})
        return web.Response(text=f"data: {chunk}\n\n", content_type="text/event-stream")

    app = web.Application()
    app.router.add_post("/chat/completions", write_to_the_limit)
    server = await aiohttp_server(app)
    priced.settings["models"]["roles"]["brain"]["base_url"] = str(server.make_url(""))
    await priced.start()
    story, notice = (await priced.finished(await priced.send("a long story")))["replies"]
    assert story["text"] == "Once upon"
    assert "spending cap" in notice["text"]
    assert (await priced.ask("/usage")).startswith("Today: $1.00 of $1.00")


async def test_a_call_that_a_crash_cuts_short_still_counts(priced, model):
    await priced.start()
    model.gate.clear()
    await priced.send("hello")
    await until(lambda: model.in_flight)
    await priced.kill()
    report = await spend(priced)
    assert report["spent_usd"] == 0.2
    assert report["models"]["openai/test-model"]["estimated_calls"] == 1


async def test_spend_on_a_new_home_creates_nothing(hub, home):
    report = await spend(hub)
    assert (report["spent_usd"], report["cap_usd"], report["days"]) == (0, 5, [])
    assert not list(home.iterdir())


async def test_a_guest_cannot_raise_the_cap_even_if_granted_the_command(priced):
    priced.settings["guests"] = {"commands": ["budget"]}
    async with Telegram() as telegram:
        telegram.connect(priced)
        await priced.start()
        telegram.say("/budget 100", user=GUEST)
        assert "for the owner" in (await until(lambda: telegram.texts(GUEST)))[0]
        assert "cap is $1.00" in await priced.ask("/budget")
        await priced.kill()
