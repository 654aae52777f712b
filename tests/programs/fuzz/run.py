"""What ``script/fuzz-api`` runs: schemathesis as the owner, then with a program's token."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.long_session import settled
from hub.programs import SCOPES
from hub.programs.tokens import Tokens
from tau_core.home import Home
from tests.support.hub_process import HubProcess
from tests.support.model_server import ModelServer
from tests.support.telegram import Telegram
from tests.support.waiting import until

HERE = Path(__file__).parent
WINDOW = "fuzz"


async def fuzz(hub, token, program, *options):
    """Whether it found no fault."""
    extension = hub.home.parent / "extension.py"
    extension.write_text("def register(api):\n    pass\n")
    hooks = {"SCHEMATHESIS_HOOKS": HERE / "hooks.py", "EXTENSION": extension, "WINDOW": WINDOW}
    child = await asyncio.create_subprocess_exec(
        *(program, "--config-file", HERE / "schemathesis.toml", "run", f"{hub.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {token}", *options),
        env=os.environ | hooks,
        cwd=hub.home.parent,
    )
    return await child.wait() == 0


async def main(scratch, *command):
    os.environ |= {"HOME": str(scratch), "HF_HUB_OFFLINE": "1", "AWS_EC2_METADATA_DISABLED": "true"}
    home = scratch / "home"
    home.mkdir(mode=0o700)
    async with ModelServer() as model, Telegram() as telegram, HubProcess(home, model.url) as hub:
        model.respond = "Noted."  # so no text can make it call a tool
        hub.env["OLLAMA_HOST"] = model.url
        hub.settings["budget"] = {"daily_usd": 1e15}  # above all that POST /spending will add
        telegram.connect(hub)
        await hub.start()
        await hub.ask("hello")
        await until(lambda: settled(hub))
        await hub.ask("/memory add Tea is good")
        await hub.post("/schedule", text="tea", when="in 1h")
        tokens = (hub.token, Tokens(Home(home)).create("fuzz", SCOPES))
        async with await hub.request("GET", f"/events?window={WINDOW}&conversation=none"):
            passed = [await fuzz(hub, token, *command) for token in tokens]
        assert await hub.ask("still there?", conversation="after") == "Noted."
        await hub.stop()
    logs = hub.output + "".join(file.read_text() for file in home.rglob("*.log*"))
    if is_dirty := "Traceback" in logs:
        print(logs)
    return 0 if all(passed) and not is_dirty else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(asyncio.run(main(Path(folder), *sys.argv[1:])))
