"""Store the homes in this folder, by using a release as its owner would.

    git worktree add ../released 1b9b260
    PYTHONPATH=../released python tests/released/record.py

What is stored stands for users' disks. Never record it again to make a test pass.
"""

import asyncio
import json
import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.support.hub_process import HubProcess
from tests.support.model_server import Call, ModelServer
from tests.support.waiting import until

HERE = Path(__file__).parent
STORED = ("memory/*", "workspace/*", "user.md", "data/tokens/*", "data/sessions/*")


class ThinkingModel(ModelServer):
    async def _stream(self, http, answer):
        write = http.writer.write

        async def write_after_a_thought(chunk, **options):
            http.writer.write = write
            delta = {"choices": [{"index": 0, "delta": {"reasoning_content": "Let me see."}}]}
            await write(f"data: {json.dumps(delta)}\n\n".encode() + chunk, **options)

        http.writer.write = write_after_a_thought
        return await super()._stream(http, answer)


async def live(hub, model):
    """Return what a test needs to know and cannot read from the home."""
    (hub.home / "user.md").write_text("I live in Bergen.\n")
    await hub.start()
    await hub.service("scheduler", "running")
    await hub.ask("The boat is called Måken.")
    await hub.ask("/new")
    await hub.ask('use write {"path": "list.txt", "content": "milk"}')
    await hub.ask('use remember {"text": "The cat is called Tekir."}')
    model.script = ["They keep a shopping list."]
    await hub.ask("/compact")
    await hub.ask("Tea is at five.")
    (hub.home / "user.md").write_text("I live in Tromsø.\n")
    await hub.ask('use read {"path": "list.txt"}')
    await hub.ask("/allow uname")
    await hub.ask("/remind in 2 days water the fern")
    await hub.ask("/schedule task every month on the 1st check the meter")
    token = (await hub.tau("token", "create", "ci", "--scope", "notify")).out.strip()

    model.script = [Call("bash", {"command": "echo ran >> approved.txt"})]
    asking = await hub.send("Leave a mark.", conversation="errand")
    await hub.pending_approval()
    model.gate.clear()
    unanswered = await hub.send("Are you there?", conversation="porch")
    await until(lambda: model.in_flight)
    return {"token": token, "asking": asking, "unanswered": unanswered}


def dump(database):
    with closing(sqlite3.connect(database)) as db:
        [(version,)] = db.execute("PRAGMA user_version")
        return "\n".join([*db.iterdump(), f"PRAGMA user_version = {version};\n"])


async def record(backend, home):
    target = HERE / backend
    shutil.rmtree(target, ignore_errors=True)
    (target / "data").mkdir(parents=True)
    async with ThinkingModel() as model, HubProcess(home, model.url) as hub:
        hub.env["PYTHONPATH"] = os.environ["PYTHONPATH"]
        hub.settings["sessions"] = {"backend": backend}
        hub.settings["ui"] = {"timezone": "Europe/Oslo"}
        hub.settings["models"]["prices"] = {"test-model": {"input": 3, "output": 15}}
        facts = await live(hub, model)
        await hub.stop()
        if backend == "sqlite":
            (HERE / "backup.tar.gz").unlink(missing_ok=True)
            await hub.tau("backup", str(HERE / "backup.tar.gz"))
        facts["days"] = json.loads((await hub.tau("spend", "--json")).out)["days"]
    for pattern in (*STORED, "tau.toml"):
        for file in filter(Path.is_file, home.glob(pattern)):
            (copy := target / file.relative_to(home)).parent.mkdir(exist_ok=True)
            shutil.copyfile(file, copy)
    for database in home.glob("data/*.db"):
        (target / "data" / f"{database.name}.sql").write_text(dump(database))
    (HERE / f"{backend}.json").write_text(json.dumps(facts | {"at": time.time()}, indent=2) + "\n")


if __name__ == "__main__":
    for name in ("sqlite", "file"):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "home").mkdir()
            asyncio.run(record(name, Path(folder, "home")))
