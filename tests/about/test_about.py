"""tau knows itself: the model's view of its machine, manual, state and settings."""

import platform

import pytest
from aiohttp import ClientError

from hub.services.about.manual import ANSWER_CHARS, search_manual
from tests.support.model_server import Call, Refusal, text_of
from tests.support.telegram import GUEST
from tests.support.waiting import until


async def result_of(hub, model, tool, **arguments):
    model.script = [Call(tool, arguments), "Done."]
    await hub.ask("please")
    return text_of(model.requests[-1].messages[-1])


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("how do I change the model?", "/model"),
        ("raise the daily spending cap", "daily_usd"),
        ("pair Telegram", "tau telegram pair"),
        ("backup restore", "tau restore"),
        ('" OR * NEAR(', ""),
        ("", "getting-started"),
    ],
)
def test_the_manual_answers_an_owners_question(question, answer):
    found = search_manual(question)
    assert answer in found
    assert 0 < len(found) <= ANSWER_CHARS + 20


async def test_the_model_can_look_up_the_hub(hub, home, model, telegram):
    hub.settings["component"]["files"] = {"read_only": [str(home.parent / "papers")]}
    await hub.start()
    model.script = [Refusal(401, "Incorrect API key provided.")]
    failed = await hub.finished(await hub.send("where is my parcel?"))
    system = model.requests[-1].system
    for fact in (platform.machine(), f"{home}/workspace", "papers", "telegram"):
        assert fact in system

    listed = await result_of(hub, model, "about_tau", topic="messages")
    assert all(words in listed for words in (failed["id"], "parcel", "Incorrect API key"))
    trail = await result_of(hub, model, "about_tau", topic="messages", query=failed["id"])
    assert "calling openai/test-model" in trail
    assert "telegram: running" in await result_of(hub, model, "about_tau", topic="status")
    assert "$5" in await result_of(hub, model, "about_tau", topic="spending")
    assert "daily_usd = 5" in await result_of(hub, model, "about_tau", topic="settings")

    telegram.say("hello", user=GUEST)
    await telegram.sees("echo: hello", GUEST)
    assert "Where you run" not in model.requests[-1].system
    assert model.requests[-1].tools == ["current_time"]


async def test_a_setting_is_shown_as_a_diff_and_put_in_force_by_one_tap(hub, home, model):
    await hub.start()
    for key, value, cause in [
        ("budget.daily_usd", "lots", "daily_usd"),
        ("OPENAI_API_KEY", "sk-123", "Secrets are not settings"),
    ]:
        assert cause in await result_of(hub, model, "change_setting", key=key, value=value)
    assert not [event for event in hub.events if event["type"] == "approval"]

    model.script = [Call("change_setting", {"key": "budget.daily_usd", "value": "12"}), "Done."]
    await hub.send("raise the cap")
    approval = await hub.pending_approval()
    assert "+daily_usd = 12" in approval["text"]
    assert "daily_usd" not in (home / "tau.toml").read_text()
    await hub.post(f"/approvals/{approval['id']}", approve=True)

    async def cap():
        try:
            return (await hub.get("/spending"))["cap_usd"] == 12
        except (OSError, ClientError):  # it is starting anew
            return False

    await until(cap)
    assert (await hub.get("/messages/last"))["replies"][-1]["text"] == "Done."
