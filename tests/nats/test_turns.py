import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.hub_process import HubProcess
from tests.support.model_server import Call, Refusal
from tests.support.waiting import until


async def running(hub):
    await hub.start()
    await hub.service("nats", "running")


async def test_a_message_is_a_programs_turn_with_one_answer(hub, model, bus):
    (hub.home / "user.md").write_text("The owner keeps bees.")
    bus.connect(hub, tools=["look"])
    hub.settings["guests"] = {"tools": ["current_time"]}
    model.script = [Call("look", {"label": "a"}, text="One moment.")]
    await running(hub)
    await bus.send({"text": "hello", "id": "7", "reply_to": "kitchen"})
    [answer] = await bus.answers(1)
    assert (answer["id"], answer["state"]) == ("7", "answered")
    assert answer["text"].startswith("One moment.\n\necho: ")
    assert answer["subject"] == "tau.home.answers.kitchen"
    assert sorted(model.requests[0].tools) == ["current_time", "look"]
    assert "bees" not in model.requests[0].system
    await until(bus.is_drained)

    await hub.ask("hello", conversation="guest:someone")
    assert model.requests[-1].tools == ["current_time"]


async def test_messages_share_a_history_only_if_they_name_a_conversation(hub, model, bus):
    await running(hub)
    for count, conversation in enumerate(["", "", "Lab 1", "Lab 1"], 1):
        await bus.send({"text": f"note-{count}", "conversation": conversation})
        await bus.answers(count)
    assert not model.requests[1].mentions("note-1")
    assert model.requests[3].mentions("note-3")


async def test_bad_messages_are_refused_once_and_the_rest_goes_on(hub, model, bus):
    await bus.prepare(ack_wait_s=30)
    await running(hub)
    bad = {
        b"\xff not JSON": "Invalid JSON",
        b"[" * 10_000: "Invalid JSON",
        b'{"id": "a", "reply_to": "me", "txet": "hi"}': "text: Field required",
        b'{"id": "b", "text": "hi", "reply_to": "x.>"}': "reply_to",
        b'{"text": " "}': "empty",
        json.dumps({"id": "c", "text": "x" * 1_000_001}).encode(): "1,000,000 bytes",
    }
    for data in bad:
        await bus.send(data)
    await bus.js.publish("tau.home.in", b'{"text": "fine"}', headers={"Status": "503"})
    answers = sorted(await bus.answers(len(bad) + 1), key=lambda answer: answer["key"])
    for answer, cause in zip(answers, bad.values(), strict=False):
        assert answer["state"] == "refused"
        assert cause in answer["text"]
    assert [answer["id"] for answer in answers] == ["", "", "a", "b", "", "c", ""]
    assert answers[2]["subject"] == "tau.home.answers.me"
    assert answers[3]["subject"] == "tau.home.answers.default"
    assert answers[-1]["text"] == "echo: fine"
    await until(bus.is_drained)
    assert len(model.requests) == 1


async def test_failures_are_answered_too(hub, model, server):
    await server.start("jetstream {}\nmax_payload: 4096")
    model.script = [Refusal(400, "No such model."), "long " * 1000]
    await running(hub)
    for count in (1, 2):
        await server.send({"text": "hello"})
        answers = await server.answers(count)
    assert [answer["state"] for answer in answers] == ["failed", "failed"]
    assert "The model refused" in answers[0]["text"]
    assert "No such model" not in answers[0]["text"]
    assert "takes no message of 5," in answers[1]["text"]


async def test_a_busy_hub_leaves_the_rest_and_answers_what_it_took_after_a_kill(hub, model, bus):
    bus.connect(hub, max_open_turns=2)
    model.gate.clear()
    await running(hub)
    for number in range(5):
        await bus.send({"text": str(number)})

    async def two_are_acknowledged():
        return (await bus.consumer()).ack_floor.stream_seq == 2

    await until(two_are_acknowledged)
    await until(lambda: model.in_flight == 2)
    await hub.restart_after_kill()
    await hub.service("nats", "running")
    assert (await bus.consumer()).num_pending == 3
    model.gate.set()
    assert sorted(a["text"] for a in await bus.answers(5)) == [f"echo: {n}" for n in range(5)]


async def test_a_redelivery_runs_nothing_on_this_hub_or_another(hub, model, bus, tmp_path):
    async def redeliver_to(taker):
        await bus.js.delete_consumer("tau-home-in", "tau-home")
        await running(taker)
        await until(bus.is_drained)

    await bus.prepare(ack_wait_s=30)
    await running(hub)
    await bus.send({"text": "once"})
    await bus.answers(1)
    await hub.stop()
    await redeliver_to(hub)
    await hub.stop()
    assert len(model.requests) == 1

    async with second_hub(tmp_path, model, bus) as other:
        await redeliver_to(other)
        assert count(other, "inbox") == count(other, "state WHERE owner = 'nats'") == 0
    assert len(model.requests) == 1
    assert await bus.count_answers() == 1


@pytest.mark.parametrize("is_claimed", [True, False])
async def test_a_hub_that_is_killed_at_its_claim_shares_the_turn_with_nobody(
    hub, model, bus, tmp_path, is_claimed
):
    # A stream that does not confirm keeps the hub waiting just after its claim.
    stream = {"name": "tau-home-claims", "subjects": ["tau.home.claims.*"]}
    await bus.js.add_stream(**stream, no_ack=True)
    await bus.prepare(ack_wait_s=1)
    claims = await bus.client.subscribe("tau.home.claims.*")
    await running(hub)
    await bus.send({"text": "once"})
    await claims.next_msg(30)
    await hub.kill()
    await bus.js.update_stream(**stream)
    if not is_claimed:
        await bus.js.purge_stream(stream["name"])

    async with second_hub(tmp_path, model, bus) as other:
        await running(other)
        await until(bus.is_drained)
        await running(hub)
        [answer] = await bus.answers(1)
        assert (count(hub, "inbox"), count(other, "inbox")) == (is_claimed, not is_claimed)
    assert (answer["text"], len(model.requests)) == ("echo: once", 1)


async def test_a_stream_that_is_made_anew_is_not_taken_for_the_old_one(hub, bus):
    await running(hub)
    await bus.send({"text": "first"})
    await bus.answers(1)
    await bus.js.delete_stream("tau-home-in")

    async def is_back():
        return len(await bus.js.streams_info()) == 3

    await until(is_back)
    await bus.send({"text": "second"})
    first, second = await bus.answers(2)
    assert first["key"].startswith("tau-home-in:1:")
    assert second["key"].startswith("tau-home-in:1:")
    assert second["text"] == "echo: second"


async def test_two_hubs_share_1000_messages_while_one_is_killed(hub, model, bus, tmp_path):
    await bus.prepare(ack_wait_s=3)
    async with second_hub(tmp_path, model, bus) as other:
        await running(hub)
        await running(other)
        for number in range(1000):
            await bus.send({"text": f"job {number}", "id": str(number)})
        await until(lambda: count(hub, "inbox") >= 100, 60)
        await hub.kill()
        taken_before = count(hub, "inbox")
        await hub.start()
        answers = await bus.answers(1000)
        await until(bus.is_drained)
        shares = count(hub, "inbox"), count(other, "inbox")
    assert sorted((int(a["id"]), a["text"]) for a in answers) == [
        (number, f"echo: job {number}") for number in range(1000)
    ]
    assert sum(shares) == 1000
    assert shares[0] > taken_before
    assert shares[1] >= 100


def second_hub(tmp_path, model, bus):
    home = tmp_path / "second" / "home"
    home.mkdir(mode=0o700, parents=True)
    other = HubProcess(home, model.url)
    bus.connect(other)
    return other


def count(hub, rows):
    with closing(sqlite3.connect(hub.home / "data/tau.db")) as db:
        return db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]
