import os

from tests.support.telegram import OWNER
from tests.support.waiting import until
from tests.voice.sounds import PATIENCE_S, TINY, unhurried

pytestmark = unhurried

HOLD_THE_IMPORT = """
import os, sys, time

def hold(event, arguments):
    if event == "exec" and "voice/service.py" in repr(arguments[0]):
        while not os.path.exists(os.environ["GO_ON"]):
            time.sleep(0.01)

sys.addaudithook(hold)
"""


async def test_an_answer_ahead_of_the_service_gets_its_voice_note(hub, telegram, tmp_path):
    hub.settings["component"]["voice"] = TINY | {"language": "en"}
    await hub.start()
    telegram.say("/voice on")
    await telegram.sees("Voice is on")
    await hub.stop()

    (tmp_path / "sitecustomize.py").write_text(HOLD_THE_IMPORT)
    hub.env["PYTHONPATH"] += f"{os.pathsep}{tmp_path}"
    hub.env["GO_ON"] = str(tmp_path / "go")
    await hub.start()
    telegram.say("hello")
    await telegram.sees("echo")
    assert (await hub.get("/status"))["services"]["voice"]["state"] == "starting"
    (tmp_path / "go").touch()
    await until(lambda: telegram.chats[OWNER][-1].kind == "voice", PATIENCE_S)
