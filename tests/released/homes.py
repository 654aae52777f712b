"""Put a stored home under a hub. ``stored`` is its folder, and its notes are beside that.

These tests use tau only from outside, so that they pass unchanged however its modules move.
Every hub runs on a clock that is set relative to the recording, so the real date plays no part.
"""

import json
import os
import shutil
import sqlite3
import time
import tomllib
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).parent


def set_clock(hub, stored, later_s):
    """Return what the recording noted."""
    facts = json.loads(stored.with_suffix(".json").read_text())
    hub.env["PYTHONPATH"] += os.pathsep + str(HERE / "clock")
    hub.env["CLOCK_SHIFT_S"] = str(facts["at"] + later_s - time.time())
    return facts


def adopt_settings(hub, model):
    hub.settings = tomllib.loads((hub.home / "tau.toml").read_text())
    hub.settings["models"]["roles"]["brain"]["base_url"] = model.url


def unpack(hub, model, stored):
    shutil.copytree(stored, hub.home, dirs_exist_ok=True)
    for dump in hub.home.glob("data/*.sql"):
        with closing(sqlite3.connect(dump.with_suffix(""))) as db:
            db.executescript(dump.read_text(encoding="utf-8"))
        dump.unlink()
    adopt_settings(hub, model)


async def texts_of(hub, session):
    items = (await hub.get(f"/timeline?session={session}"))["items"]
    return [item["text"] for item in items if "text" in item]


def logged_errors(hub):
    log = (hub.home / "data/logs/hub.log").read_text().splitlines()
    return [line for line in log if json.loads(line)["level"] == "error"]
