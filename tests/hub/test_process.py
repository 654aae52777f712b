import asyncio
import fcntl
import json
import socket

import pytest

from hub.supervision import lock
from tau_core.home import Home
from tau_core.presence import lock_file, running_hub
from tests.support.hub_process import TAU
from tests.support.waiting import until


def is_one_error(result, *words):
    lines = [line for line in result.err.splitlines() if line.startswith("Error: ")]
    assert (result.code, len(lines), "Traceback" in result.err) == (1, 1, False), result.err
    return all(word in lines[0] for word in words)


async def test_a_second_hub_names_the_first(hub):
    await hub.start()
    assert is_one_error(await hub.tau("hub", "run"), f"pid {hub.process.pid}")
    assert is_one_error(await hub.tau("hub", "run", "--temporary"), f"pid {hub.process.pid}")
    assert await hub.ask("still there?") == "echo: still there?"


async def test_a_temporary_hub_gives_way_and_that_is_no_crash(hub, home):
    hub.configure()
    temporary = await asyncio.create_subprocess_exec(TAU, "hub", "run", "--temporary")
    await until(lambda: running_hub(Home(home)))
    await hub.start()
    assert await temporary.wait() == 0
    status = await hub.get("/status")
    assert (status["temporary"], status["last_crash"]) == (False, None)


def test_a_slow_probe_does_not_pass_for_the_hub_that_crashed(home, monkeypatch):
    home = Home(home)
    home.prepare()
    lock_file(home).write_text('{"pid": 4242, "started_at": 1}')
    monkeypatch.setattr(lock, "PROBE_S", -1)
    with lock_file(home).open("rb") as probe:
        fcntl.flock(probe, fcntl.LOCK_SH)
        monkeypatch.setattr(lock.time, "sleep", lambda _: probe.close())
        assert lock.HomeLock(home, temporary=False).crashed.pid == 4242


async def test_status_and_stop(hub):
    await hub.start()
    about = json.loads((await hub.tau("hub", "status", "--json")).out)
    assert (about["running"], about["pid"]) == (True, hub.process.pid)
    assert about["services"]["control-api"]["state"] == "running"
    stopped = await hub.tau("hub", "stop")
    assert (stopped.code, await hub.process.wait()) == (0, 0)
    down = await hub.tau("hub", "status")
    assert (down.code, "not running" in down.out) == (1, True)
    assert (await hub.tau("hub", "stop")).code == 0
    assert is_one_error(await hub.tau("why"), "not running")


async def test_a_crash_is_reported_at_the_next_start(hub):
    await hub.start()
    crashed = hub.process.pid
    await hub.kill()
    assert (await hub.tau("hub", "status")).code == 1
    await hub.start()
    assert f"Last crash: pid {crashed}" in (await hub.tau("hub", "status")).out
    await hub.stop()
    await hub.start()
    assert (await hub.get("/status"))["last_crash"]["pid"] == crashed
    assert hub.output.count("did not stop cleanly") == 1


# Two seconds after the signal the kernel ends the hub, so status 0 means that it was in time.
@pytest.mark.parametrize("tool", ["cling", "doze", "freeze"])
async def test_a_stuck_tool_does_not_hold_up_a_stop(hub, tool):
    await hub.start()
    message = await hub.send(f"use {tool}")
    await until(lambda: hub.effects)
    assert await hub.stop() == 0
    await hub.start()
    assert "outcome unknown" in (await hub.finished(message))["replies"][-1]["text"]
    assert (hub.effects, (await hub.get("/status"))["last_crash"]) == (["stuck"], None)


async def test_services_that_hang_do_not_hold_up_a_stop(hub, services):
    services += ["a-probe", "slow", "stuck"]
    await hub.start()
    await hub.service("stuck", "running")
    assert await hub.stop() == 0
    assert hub.effects == ["probe stopped"]


async def test_a_stop_lets_a_quick_tool_finish(hub):
    await hub.start()
    message = await hub.send("use wind_up")
    assert await hub.process.wait() == 0
    await hub.start()
    assert (await hub.finished(message))["replies"][-1]["text"] == "echo: wound up"
    assert hub.effects == ["wind_up"]


async def test_a_broken_config_is_named_with_its_line(hub, home):
    written = "# mine\n[hub\ncontrol_port = 0\n"
    (home / "tau.toml").write_text(written)
    assert is_one_error(await hub.tau("hub", "run"), "tau.toml", "2")
    assert (home / "tau.toml").read_text() == written


async def test_a_busy_port_is_named_and_is_no_crash(hub):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = hub.settings["hub"]["control_port"] = taken.getsockname()[1]
        hub.configure()
        assert is_one_error(await hub.tau("hub", "run"), f"port {port}", "in use", "control_port")
    hub.settings["hub"]["control_port"] = 0
    await hub.start()
    assert (await hub.get("/status"))["last_crash"] is None


async def test_a_log_that_cannot_be_opened_is_named(hub, home):
    hub.configure()
    (home / "data/logs/hub.log").mkdir(parents=True)
    assert is_one_error(await hub.tau("hub", "run"), "hub.log")


async def test_a_missing_key_is_named_in_the_answer(hub):
    hub.settings["models"]["roles"]["brain"] |= {"api_key_env": "MY_MODEL_KEY"}
    await hub.start()
    message = await hub.finished(await hub.send("hello"))
    assert (message["state"], len(message["replies"])) == ("failed", 1)
    assert "MY_MODEL_KEY" in message["replies"][0]["text"]
    assert "Traceback" not in hub.output


@pytest.mark.parametrize("cause", ["is damaged", "newer tau"])
async def test_a_journal_that_cannot_be_read_is_left_alone(hub, home, sql, cause):
    hub.configure()
    journal = home / "data/tau.db"
    journal.parent.mkdir()
    if cause == "is damaged":
        journal.write_bytes(b"not a database " * 1000)
    else:
        sql("PRAGMA user_version = 999")
    before = journal.read_bytes()
    assert is_one_error(await hub.tau("hub", "run"), "tau.db", cause)
    assert journal.read_bytes() == before
