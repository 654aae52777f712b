"""These run on the real clock."""

import json

import pytest


@pytest.fixture(autouse=True)
def berlin(hub):
    hub.settings["ui"] = {"timezone": "Europe/Berlin"}
    hub.configure()


async def listed(hub, *options):
    return json.loads((await hub.tau("schedule", "list", "--json", *options)).out)


async def test_an_entry_added_by_the_cli_fires_with_no_client(hub, telegram):
    await hub.start()
    added = await hub.tau("schedule", "add", "in", "1s", "tea")
    assert added.code == 0
    assert "will not fire" not in added.out
    await telegram.sees("Reminder: tea")
    [entry] = (await listed(hub, "--all"))["entries"]
    assert (entry["state"], entry["runs"][0]["state"]) == ("over", "sent")


async def test_with_the_hub_down_it_is_stored_and_says_so(hub, telegram):
    added = await hub.tau("schedule", "add", "--in", "1s", "tea \x1b[2J")
    assert "will not fire until the hub runs" in added.out
    assert "\x1b" not in added.out
    task = await hub.tau("schedule", "add", "--task", "--cron", "0 9 * * *", "--json", "look")
    name = json.loads(task.out)["id"]
    assert (await hub.tau("schedule", "pause", name)).out == f"Paused task {name}.\n"
    await hub.start()
    await telegram.sees(": tea")
    answer = await listed(hub)
    assert answer["fires"]
    assert [(entry["id"], entry["state"]) for entry in answer["entries"]] == [(name, "paused")]
    assert (await hub.tau("schedule", "remove", name)).out == f"Removed task {name}.\n"


async def test_a_refusal_is_one_line(hub):
    refused = await hub.tau("schedule", "add", "--zone", "Mars/Olympus", "at 9 tea")
    assert refused.code == 1
    assert refused.err == (
        "Error: Unknown time zone 'Mars/Olympus'. Give an IANA name such as Europe/Berlin.\n"
    )


async def test_cron_is_given_only_where_it_says_all(hub):
    for words in ("every 90 minutes", "every other monday at 9", "every day at 9"):
        await hub.tau("schedule", "add", words, "stretch")
    rules = {entry["repeats"]: entry["cron"] for entry in (await listed(hub))["entries"]}
    assert rules == {
        "every 90 minutes": None,
        "at 09:00 on Monday, every 2 weeks": None,
        "at 09:00 every day": "0 9 * * *",
    }
