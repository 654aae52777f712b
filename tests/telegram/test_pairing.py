import asyncio
import os

import pexpect

from hub.chat.pairing import CODE, GUESSES_EACH, GUESSES_IN_ALL, LIFETIME_S, Pairing
from tau_core.home import Home
from tau_core.presence import running_hub
from tests.support.hub_process import TAU
from tests.support.telegram import OWNER, STRANGER
from tests.support.waiting import until

WRONG = "tau-0000-0000-000x"


async def test_whoever_sends_the_code_becomes_the_owner(hub, telegram, model, settings, traces):
    hub.settings["hub"]["log_level"] = "debug"
    settings["allowed_users"] = []
    await hub.start()
    await until(lambda: telegram.polls_in_flight)
    assert "tau telegram pair" in (await hub.service("telegram", "running"))["reason"]
    written = (hub.home / "tau.toml").read_text()
    shown = (await hub.tau("telegram", "pair")).out
    code = CODE.search(shown)[0]
    assert f"https://t.me/Tau_Test_bot?start={code}" in shown

    telegram.say("tau-1111-2222-3333", user=77)
    telegram.say(f"/start {code}", user=STRANGER)
    telegram.say(code, user=77)
    telegram.say(f"/start {code}", user=STRANGER)
    telegram.say(f"I sent {code} twice", user=STRANGER)
    await telegram.sees("twice", STRANGER)
    assert "owner" in telegram.texts(STRANGER)[0]
    assert "launch" in model.requests[-1].tools
    await until(lambda: "model" in telegram.menus.get(STRANGER, ()))
    assert (hub.home / "tau.toml").read_text() == written

    await hub.restart_after_kill()
    telegram.say("still me", user=STRANGER)
    await telegram.sees("echo: still me", STRANGER)
    assert (telegram.texts(77), traces(code)) == ([], [])


async def test_pairing_at_a_terminal_waits_and_replaces_the_listed_owner(hub, telegram, model):
    await hub.start()
    await until(lambda: OWNER in telegram.menus)
    environment = os.environ | hub.env
    with pexpect.spawn(TAU, ["telegram", "pair"], env=environment, encoding="utf-8") as terminal:
        await asyncio.to_thread(terminal.expect, "Waiting")
        telegram.say(f" {CODE.search(terminal.before)[0].upper()}\n", user=STRANGER)
        await asyncio.to_thread(terminal.expect, "Paired with Person99.")
    telegram.say("and me?")
    await telegram.sees("echo: and me?")
    assert "launch" not in model.requests[-1].tools
    await until(lambda: OWNER not in telegram.menus)


async def test_a_chats_temporary_hub_is_named_as_the_cause(hub, home):
    hub.configure()
    hub.process = await asyncio.create_subprocess_exec(TAU, "hub", "run", "--temporary")
    await until(lambda: (record := running_hub(Home(home))) and record.port)
    refused = await hub.tau("telegram", "pair")
    assert (refused.code, "tau hub start" in refused.err) == (1, True), refused.err


def test_a_code_expires():
    now = 1000
    pairing = Pairing(lambda: now)
    code = pairing.begin()
    now += LIFETIME_S - 1
    assert pairing.accepts(1, code)
    now += 1
    assert not pairing.accepts(1, code)


def test_guesses_are_limited_for_each_sender_and_in_all():
    pairing = Pairing()
    code = pairing.begin()
    for _ in range(GUESSES_IN_ALL):
        assert not pairing.accepts(1, WRONG)
    assert (pairing.accepts(1, code), pairing.accepts(2, code)) == (False, True)
    for user in range(10, 10 + GUESSES_IN_ALL - GUESSES_EACH):
        pairing.accepts(user, WRONG)
    assert not pairing.accepts(2, code)
