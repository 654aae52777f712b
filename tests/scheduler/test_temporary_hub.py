"""With no hub but the one that `tau chat` starts. On the real clock."""

import json

from tests.terminal.conftest import terminal  # noqa: F401


async def test_an_open_chat_gets_reminders(hub, terminal):  # noqa: F811
    hub.settings["ui"] = {"timezone": "Europe/Berlin"}
    hub.configure()
    unwatched = await hub.tau("chat", "-p", "/remind in 0.001s tea")
    assert "will not fire until the hub runs" in unwatched.out
    answer = json.loads((await hub.tau("schedule", "list", "--json")).out)
    assert [entry["runs"] for entry in answer["entries"]] == [[]]

    chat = terminal()
    await chat.shows("Reminder: tea")
    chat.type("/remind in 0.5s cake\r")
    await chat.shows("Reminder: cake")
