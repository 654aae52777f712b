import json

from tests.support.telegram import GUEST
from tests.support.waiting import until


async def reply_to(hub, text):
    return (await hub.finished(await hub.send(text)))["replies"][-1]


async def test_a_long_answer_comes_with_its_data_and_a_sentence_without(hub):
    await hub.start()
    await hub.ask("hello")
    kinds = {"help": "commands", "status": "status", "why": "story", "usage": "spending"}
    replies = {name: await reply_to(hub, f"/{name}") for name in kinds}
    assert {name: reply["data"]["kind"] for name, reply in replies.items()} == kinds
    assert replies["help"]["data"]["commands"] == await hub.get("/commands")
    assert replies["why"]["data"]["text"] == "hello"
    assert [model["calls"] for model in replies["usage"]["data"]["models"].values()] == [1]
    assert "data" not in await reply_to(hub, "/stop")


async def test_an_options_command_picks_it(hub):
    await hub.start()
    for text in ("first", "/new", "second", "/allow uptime"):
        await hub.ask(text)
    models = (await reply_to(hub, "/model"))["data"]["options"]
    other = next(model for model in models if not model["current"])
    await hub.ask(other["command"])
    assert f"● {other['label']}" in await hub.ask("/model")
    now, before = (await reply_to(hub, "/resume"))["data"]["options"]
    assert (now["current"], before["current"]) == (True, False)
    assert await hub.ask(before["command"]) == "Resumed 'first'."
    [rule] = (await reply_to(hub, "/rules"))["data"]["options"]
    assert await hub.ask(rule["command"]) == "Revoked: uptime"


async def test_the_data_holds_no_secret_and_no_more_than_the_text(hub, home):
    secret = "sk-a-very-secret-value"
    with (home / ".env").open("a") as env:
        env.write(f"\nSOME_API_KEY={secret}\n")
    await hub.start()
    await hub.ask(f"{secret} {'word ' * 40}ending")
    story = json.dumps((await reply_to(hub, "/why"))["data"])
    assert ("word" in story, secret in story, "ending" in story) == (True, False, False)
    assert "last_progress" not in json.dumps((await reply_to(hub, "/status"))["data"])


async def test_a_guest_is_neither_offered_nor_given_the_owners_commands(hub, telegram):
    hub.settings["guests"] = {"commands": ["help", "approve", "deny"]}
    await hub.start()
    telegram.say("/approve", user=GUEST)
    await telegram.sees("/approve is for the owner", GUEST)
    telegram.say("/help", user=GUEST)
    await until(lambda: len(telegram.texts(GUEST)) == 2)
    [reply] = (await hub.get("/messages/last"))["replies"]
    assert [command["name"] for command in reply["data"]["commands"]] == ["help"]
