"""Store the homes in this folder, by using tau 0.2.0 as its owner would.

    git worktree add ../released ffe0666 && (cd ../released && script/setup)
    PYTHONPATH=../released ../released/.venv/bin/python tests/released/0.2.0/record.py

What is stored stands for users' disks. Never record it again to make a test pass.
"""

import asyncio
import json
import re
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.support.hub_process import HubProcess
from tests.support.model_server import Call, ModelServer
from tests.support.telegram import OWNER, Telegram
from tests.support.waiting import until
from tests.web.rig import Internet, page

HERE = Path(__file__).parent
STORED = ("*.toml", "user.md", "extensions/*.py", "memory/*", "workspace/*")
STORED_DATA = ("data/tokens/*", "data/sessions/*")
COUNTER = """def register(api):
    @api.register_command("count")
    def count(args, ctx):
        ctx.state["count"] = ctx.state.get("count", 0) + 1
        return f"Counted to {ctx.state['count']}."
"""
LONG_REPLY = "\n\n".join(f"Chapter {number}. " + "word " * 700 for number in (1, 2, 3))


async def entry_id(hub, text):
    entries = (await hub.get("/conversations/main"))["entries"]
    return next(entry["id"] for entry in entries if entry["text"] == text)


async def grow_a_tree(hub, model):
    await hub.ask("The boat is called Måken.")
    await hub.ask("/label session harbour")
    await hub.ask("/new")
    await hub.ask('use write {"path": "list.txt", "content": "milk"}')
    await hub.ask('use remember {"text": "The cat is called Tekir."}')
    model.script = ["They keep a shopping list."]
    await hub.ask("/compact")
    await hub.ask("/count")
    await hub.ask("Tea is at five.")
    await hub.ask("/label tea")
    await hub.ask("Only in the original.")
    await hub.ask("/label session original")
    await hub.ask("/fork")
    await hub.ask("The door code is 4711.")
    span = [await entry_id(hub, f"{who}The door code is 4711.") for who in ("", "echo: ")]
    await hub.ask("/elide " + " ".join(span))
    await hub.ask("Dinner is at six.")
    await hub.ask("/label dinner")
    await hub.ask("/undo")
    await hub.ask("Dinner is at seven.")
    await hub.ask("/count")


async def read_the_web(hub, model, web):
    web.pages["/ferries"] = page('<p>Ferries leave hourly. <a href="/fares">Fares</a>')
    model.script = [Call("web_fetch", {"url": "http://port.example/ferries"})]
    await hub.ask("Read http://port.example/ferries now, and http://port.example/tides later.")


async def pair_and_be_held(hub, model, telegram):
    await until(lambda: telegram.polls_in_flight)
    telegram.say(re.search(r"tau(-\w{4}){3}", (await hub.tau("telegram", "pair")).out)[0])
    await telegram.sees("owner")
    telegram.say("/remind in 2 days water the fern")
    await telegram.sees("water the fern")
    fault = telegram.fail(
        "429", "sendMessage", retry_after=3600, when=lambda call: "Chapter 2" in call.params["text"]
    )
    model.script = [LONG_REPLY]
    telegram.say("Tell me a story.")
    await until(lambda: not fault.times)
    telegram.say("And the moral?")
    await until(lambda: any("echo: And the moral?" in str(event) for event in hub.events))
    assert "Chapter 1" in telegram.texts(OWNER)[-1]


async def live(hub, model, telegram, web):
    """Return what a test needs to know and cannot read from the home."""
    (hub.home / "user.md").write_text("I live in Tromsø.\n")
    (hub.home / "extensions").mkdir()
    (hub.home / "extensions/counter.py").write_text(COUNTER)
    await hub.start()
    await hub.service("scheduler", "running")
    await grow_a_tree(hub, model)
    await hub.ask("/allow uname")
    await hub.ask("/schedule task every month on the 1st check the meter")
    await read_the_web(hub, model, web)
    await pair_and_be_held(hub, model, telegram)
    token = (await hub.tau("token", "create", "ci", "--scope", "notify")).out.strip()

    model.script = [Call("bash", {"command": "echo ran >> approved.txt"})]
    asking = await hub.send("Leave a mark.", conversation="errand")
    await hub.pending_approval()
    model.gate.clear()
    unanswered = await hub.send("Are you there?", conversation="porch")
    await until(lambda: model.in_flight)
    session = (await hub.get("/conversations/main"))["session"]
    return {"token": token, "asking": asking, "unanswered": unanswered, "session": session}


def dump(database):
    with closing(sqlite3.connect(database)) as db:
        [(version,)] = db.execute("PRAGMA user_version")
        return "\n".join([*db.iterdump(), f"PRAGMA user_version = {version};\n"])


async def record(backend, home):
    target = HERE / backend
    shutil.rmtree(target, ignore_errors=True)
    (target / "data").mkdir(parents=True)
    async with (
        ModelServer() as model,
        Telegram() as telegram,
        Internet() as web,
        HubProcess(home, model.url) as hub,
    ):
        telegram.connect(hub, users=(), groups=())
        hub.env |= {"PYTHONPATH": "", "HTTP_PROXY": web.url}
        hub.settings["component"]["web_tools"] = {"trust_proxy": True}
        hub.settings["sessions"] = {"backend": backend}
        hub.settings["ui"] = {"timezone": "Europe/Oslo"}
        hub.settings["models"]["prices"] = {"test-model": {"input": 3, "output": 15}}
        facts = await live(hub, model, telegram, web)
        await hub.stop()
        (archive := HERE / f"{backend}.tar.gz").unlink(missing_ok=True)
        await hub.tau("backup", str(archive))
        if backend == "sqlite":
            await hub.tau("session", "export", facts["session"], f"{HERE}/export.jsonl", "--force")
        facts["days"] = json.loads((await hub.tau("spend", "--json")).out)["days"]
        facts["next_update_id"] = telegram.next_update_id
    for pattern in (*STORED, *STORED_DATA):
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
