import pytest

from tests.support.telegram import GUEST
from tests.support.waiting import until


async def delivery_is(hub, wanted):
    async def reached():
        latest = (await hub.get("/messages") or [{}])[0]
        return (latest.get("state"), latest.get("delivery")) == ("answered", wanted)

    await until(reached)


@pytest.mark.parametrize(
    ("fault", "delivery", "words"),
    [("502", "sending", "not delivered yet"), ("403", "undelivered", "not delivered")],
)
async def test_every_report_tells_of_failing_sends_until_they_pass(
    hub, telegram, fault, delivery, words
):
    failing = telegram.fail_always(fault, "sendMessage")
    telegram.say("hello")
    await hub.start()
    await hub.service("telegram", "degraded")
    await delivery_is(hub, delivery)
    polls = len(telegram.called("getUpdates"))
    telegram.say("from a stranger", user=99)
    await until(lambda: len(telegram.called("getUpdates")) > polls)  # a good poll hides nothing

    assert f", {words}: 'hello'" in (await hub.tau("why")).out
    for report in (
        await hub.ask("/status"),
        (await hub.tau("hub", "status")).out,
        (await hub.tau("doctor")).out,
    ):
        assert any("degraded" in line and fault in line for line in report.splitlines()), report

    await hub.restart_after_kill()
    await hub.service("telegram", "degraded")
    failing.times = 0
    telegram.say("again")
    await telegram.sees("echo: again")
    await hub.service("telegram", "running")
    await delivery_is(hub, "")


async def test_a_guest_who_blocks_the_bot_is_no_lasting_fault(hub, telegram):
    telegram.fail_always("403", "sendMessage", when=lambda call: call.params["chat_id"] == GUEST)
    telegram.say("hello", user=GUEST)
    await hub.start()
    await hub.service("telegram", "degraded")
    telegram.say("hello")
    await hub.service("telegram", "running")
