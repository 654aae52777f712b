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
