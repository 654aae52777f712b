"""Homes that only look damaged, and what a restore or a loss must not hide."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from channels.telegram import NAME
from hub.chat import access
from hub.journal import state
from tau_core.database import damage_in, read_only
from tests.backup.test_repair import failures


@pytest.mark.parametrize("index_bytes", [None, 0, 3, 32768])
@pytest.mark.parametrize("log_bytes", [None, 0, 32, 56, 5000])
def test_a_kill_while_the_log_begins_is_no_damage(tmp_path, log_bytes, index_bytes):
    (live := tmp_path / "live").mkdir()
    with closing(sqlite3.connect(live / "tau.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE steps (n)")
        left = shutil.copytree(live, tmp_path / "left")
    for name, size in (("tau.db-wal", log_bytes), ("tau.db-shm", index_bytes)):
        if size is None:
            (left / name).unlink()
        else:
            os.truncate(left / name, size)
    assert damage_in(left / "tau.db") is None


async def test_an_extensions_unused_database_is_no_damage(hub, home):
    (home / "data").mkdir(exist_ok=True)
    sqlite3.connect(home / "data/notes.db").close()
    assert await failures(hub) == "[]"


async def test_a_released_versions_killed_first_start_is_no_damage(hub, home):
    (home / "data").mkdir(exist_ok=True)
    (home / "data/tau.db").touch(0o600)
    assert await failures(hub) == "[]"
    await hub.start()
    assert await hub.ask("hi") == "echo: hi"


async def test_spend_names_a_deleted_journal(hub, home):
    assert "Today" in (await hub.tau("spend")).out
    assert not (home / "data/tau.db").exists()
    await hub.start()
    await hub.stop()
    (home / "data/tau.db").unlink()
    assert "tau.db is damaged: it is missing" in (await hub.tau("spend")).err


def test_a_linked_database_is_read_with_its_log(tmp_path):
    (link := tmp_path / "link.db").symlink_to("real.db")
    with closing(sqlite3.connect(link)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE steps (n)")
        with closing(read_only(link)) as reader:
            assert reader.execute("SELECT * FROM steps").fetchall() == []


@pytest.mark.parametrize(("options", "owner"), [([], "2"), (["--resume"], "1")])
async def test_a_restore_does_not_bring_back_an_earlier_owner(hub, home, tmp_path, options, owner):
    def pair(user):
        with closing(sqlite3.connect(home / "data/tau.db")) as db, db:
            state.put(db, NAME, access._OWNER, user)

    await hub.start()
    await hub.stop()
    pair(1)
    await hub.tau("backup", archive := str(tmp_path / "backup"))
    pair(2)
    assert "Restored" in (await hub.tau("restore", archive, "--replace", *options)).out
    with closing(read_only(home / "data/tau.db")) as db:
        assert state.records(db, NAME)[access._OWNER] == owner
