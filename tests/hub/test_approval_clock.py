from tests.support.model_server import Call

MOVABLE_CLOCK = """
import os, time

real, flag = time.time, os.environ["TAU_HOME"] + "/set-back"
time.time = lambda: real() - 3600 * os.path.exists(flag)

def setup(tau):
    pass
"""


async def test_a_clock_that_is_set_back_does_not_keep_an_approval_open(hub, model):
    (hub.home / "extensions").mkdir(exist_ok=True)
    (hub.home / "extensions/clock.py").write_text(MOVABLE_CLOCK)
    hub.settings.setdefault("hub", {})["approval_timeout_s"] = 2
    model.script = [Call("launch", {"label": "rocket"})]
    await hub.start()
    message = await hub.send("go")
    await hub.pending_approval()
    (hub.home / "set-back").touch()
    assert "in time" in (await hub.finished(message))["replies"][-1]["text"]


ASKS = """
def register(api):
    async def check(event, ctx):
        if not await ctx.ui.confirm("Sure?"):
            return {"block": True}

    api.on("tool_call", check)
"""


async def test_only_a_later_message_withdraws_a_question_whatever_the_clock_says(hub, model):
    (hub.home / "extensions").mkdir(exist_ok=True)
    (hub.home / "extensions/clock.py").write_text(MOVABLE_CLOCK)
    (hub.home / "extensions/asks.py").write_text(ASKS)
    await hub.start()
    await hub.ask("hello")
    (hub.home / "set-back").touch()
    model.script = [Call("launch", {"label": "rocket"})]
    await hub.send("go")
    assert "Sure?" in (await hub.pending_approval())["text"]
    await hub.send("never mind")
    assert "you wrote again" in str(await hub.event("approval_end"))
