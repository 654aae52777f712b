"""Questions that queue, and confirmations."""

import time

from tests.delegation.rig import answer, delegate, last_words, use
from tests.support.model_server import Call
from tests.support.waiting import until


async def start(hub):
    await hub.start()
    await hub.service("asking", "running")


async def test_calls_are_asked_about_one_at_a_time_also_across_a_crash(hub, model):
    model.script = [[Call("salvo", {"label": label}) for label in "abc"]]
    await hub.start()
    message = await hub.send("go")
    first = await hub.pending_approval()
    await hub.restart_after_kill()
    await until(lambda: [e for e in hub.events if e["type"] == "tool_start"][2:])
    assert await hub.get("/approvals") == [first]
    for _ in range(3):
        approval = await hub.pending_approval()
        assert await hub.get("/approvals") == [approval]
        await answer(hub, approval, approval["arguments"]["label"] != "b")
    assert "did a | The owner denied this call; it was not run. | did c" in await last_words(
        hub, message
    )
    assert sorted(hub.effects) == ["a", "c"]


async def test_time_in_line_does_not_count(hub, model):
    hub.settings["hub"]["approval_timeout_s"] = 0.3
    model.script = [[Call("salvo", {"label": label}) for label in "abc"]]
    await hub.start()
    assert (await hub.ask("go")).count("Nobody approved") == 3
    ends = [event["expires_at"] for event in hub.events if event["type"] == "approval"]
    assert ends[2] - ends[1] >= 0.3 <= ends[1] - ends[0]


async def test_new_text_withdraws_the_whole_line(hub, model):
    delegate(model, use("launch", label="a"), use("launch", label="b"))
    await hub.start()
    message = await hub.send("go")
    await hub.pending_approval()
    await until(lambda: any(e.get("text", "").count("using launch") == 2 for e in hub.events))
    await hub.send("never mind")
    await hub.finished(message)
    assert [event["type"] for event in hub.events].count("approval") == 1
    assert hub.effects == []


async def test_a_new_rule_covers_the_calls_in_line(hub, model):
    delegate(model, *[use("bash", command="echo hello", host=True)] * 2)
    await hub.start()
    message = await hub.send("go")
    await hub.pending_approval()
    assert "Always allowed" in await hub.ask("/allow")
    assert (await last_words(hub, message)).count("echo: hello") == 2


async def test_a_confirmation_has_buttons_and_plain_text(hub, telegram):
    await hub.start()
    telegram.say(use("check", text="Go on?\x1b[2J"))
    question = await telegram.question()
    assert question.text == "Go on?⟨U+001B⟩[2J"
    assert (await hub.pending_approval())["tool"] == ""
    telegram.tap(question, "Approve")
    await telegram.sees("echo: true")
    assert "1 to 20,000 characters" in await hub.ask(use("check", text=" "))


async def test_a_confirmation_outside_a_turn_outlasts_crashes(hub):
    await start(hub)
    await hub.post("/ask", key="k", text="Sure?")
    question = await hub.pending_approval()
    await hub.kill()
    await start(hub)
    await hub.post("/ask", key="k", text="Sure?")
    assert await hub.get("/approvals") == [question]
    assert await hub.ask("/approve") == "You said yes (api)."
    await until(lambda: hub.effects == ["k: True"])
    await hub.kill()
    await start(hub)
    await hub.post("/ask", key="k", text="Sure?")
    await until(lambda: hub.effects == ["k: True"] * 2)
    await hub.post("/ask", key="k", text="Something else?")
    await hub.pending_approval()
    await hub.ask("hello")
    await until(lambda: hub.effects[2:] == ["k: False"])


async def test_a_confirmation_goes_with_its_waiter_or_its_time(hub):
    await start(hub)
    await hub.post("/ask", key="k", text="Sure?")
    first = await hub.pending_approval()
    await hub.post("/give-up")
    assert (await hub.event("approval_end"))["state"] == "withdrawn"
    await hub.post("/ask", key="k", text="Sure?")
    second = await hub.pending_approval()
    assert second["id"] != first["id"]
    await hub.kill()
    hub.settings["hub"]["approval_timeout_s"] = 0.1
    await start(hub)  # and nobody comes back for it

    async def none_is_open():
        return not await hub.get("/approvals")

    await until(none_is_open)
    assert time.time() < second["expires_at"]
    await hub.post("/ask", key="new", text="Sure?")
    await until(lambda: hub.effects == ["new: False"])
