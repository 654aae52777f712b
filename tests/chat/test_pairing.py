import asyncio
import os

import pexpect

from hub.chat.pairing import CODE, GUESSES_EACH, GUESSES_IN_ALL, LIFETIME_S, Pairing
from tau_core.home import Home
from tau_core.presence import running_hub
from tests.support.chat_server import STRANGER, traces
from tests.support.hub_process import TAU
from tests.support.waiting import until

WRONG = "tau-0000-0000-000x"


async def test_whoever_sends_the_code_becomes_the_owner(hub, chat, model, settings):
    hub.settings["hub"]["log_level"] = "debug"
    settings["allowed_users"] = []
    await hub.start()

    async def asks_to_pair():
        return f"tau {chat.name} pair" in (await hub.service(chat.name, "running"))["reason"]

    await until(asks_to_pair)
    written = (hub.home / "tau.toml").read_text()
    shown = (await hub.tau(chat.name, "pair")).out
    code = CODE.search(shown)[0]

    chat.say("tau-1111-2222-3333", user=77)
    chat.say(code, user=STRANGER)
    chat.say(code, user=77)
    chat.say(code, user=STRANGER)
    chat.say(f"I sent {code} twice", user=STRANGER)
    await chat.sees("twice", STRANGER)
    assert "owner" in chat.texts(STRANGER)[0]
    assert "launch" in model.requests[-1].tools
    assert (hub.home / "tau.toml").read_text() == written

    await hub.restart_after_kill()
    chat.say("still me", user=STRANGER)
    await chat.sees("echo: still me", STRANGER)
    assert (chat.texts(77), traces(code, hub, chat, model)) == ([], [])


async def test_pairing_at_a_terminal_waits_and_replaces_the_listed_owner(hub, chat, model):
    await hub.start()
    environment = os.environ | hub.env
    with pexpect.spawn(TAU, [chat.name, "pair"], env=environment, encoding="utf-8") as terminal:
        await asyncio.to_thread(terminal.expect, "Waiting")
        chat.say(f" {CODE.search(terminal.before)[0].upper()}\n", user=STRANGER)
        await asyncio.to_thread(terminal.expect, "Paired with Person99.")
    chat.say("and me?")
    await chat.sees("echo: and me?")
    assert "launch" not in model.requests[-1].tools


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
