import asyncio

from hub.conversations.quarantine import STRIKES
from tests.support.model_server import echo
from tests.support.waiting import until


async def test_the_crashing_message_is_set_aside_and_no_other(hub, model, telegram):
    back = asyncio.Event()

    async def respond(request):
        if request.mentions("bystander"):
            await back.wait()
        return echo(request)

    model.respond = respond
    await hub.start()
    waiter = await hub.send('use launch {"label": "rocket"}', conversation="a")
    question = await telegram.question()
    bystander = await hub.send("bystander", conversation="b")
    await until(lambda: model.in_flight)
    telegram.say("use crash")
    crashes = 0
    while True:
        await until(lambda: hub.process.returncode or "aside" in str(telegram.texts()))
        if not hub.process.returncode:
            break
        crashes += 1
        assert crashes <= STRIKES + 3
        await hub.spawn()
    assert f"crashed {STRIKES} times" in telegram.texts()[-1]
    await hub.stop()
    await hub.start()
    back.set()
    telegram.tap(question, "Approve")
    assert [(await hub.finished(m))["state"] for m in (waiter, bystander)] == ["answered"] * 2
    assert (await hub.ask("and now?")).endswith("and now?")
    assert hub.effects == ["rocket"]


async def test_waiting_and_clean_stops_earn_no_strikes(hub, model, sql):
    def almost_guilty(message):
        sql("UPDATE inbox SET strikes = ? WHERE id = ?", STRIKES - 1, message)

    await hub.start()
    message = await hub.send('use launch {"label": "rocket"}')
    approval = await hub.pending_approval()
    await hub.kill()
    almost_guilty(message)
    await hub.start()
    model.gate.clear()
    await hub.post(f"/approvals/{approval['id']}", approve=True)
    await until(lambda: model.in_flight)
    await hub.stop()
    almost_guilty(message)
    model.gate.set()
    await hub.start()
    assert (await hub.finished(message))["state"] == "answered"
