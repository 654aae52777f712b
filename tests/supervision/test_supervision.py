import asyncio
import json
import os
import signal
import socket
import tempfile
import time

import pytest

from hub.supervision import logs
from hub.supervision.supervisor import Supervisor
from tau_core.home import Home
from tests.support.hub_process import TAU
from tests.support.waiting import until

PLUGIN = """
import ctypes, os, subprocess, time
from aiohttp import web

class Trouble:
    name = "trouble"

    def __init__(self, config):
        pass

    async def start(self, hub):
        for handler in (self.block, self.hold_the_gil, self.child_env):
            path = f"/{handler.__name__}"
            hub.find_service("control-api").add_route("GET", path, handler, public=True)

    async def stop(self):
        pass

    async def block(self, request):
        time.sleep(1000)

    async def hold_the_gil(self, request):
        ctypes.PyDLL(None).sleep(1000)

    async def child_env(self, request):
        return web.Response(body=subprocess.check_output("env"))
"""


@pytest.fixture
async def supervised(machine, tmp_path):
    """Start a hub as a manager would, with a service that can hang it."""
    about = tmp_path / "trouble-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: trouble\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[tau.hub_services]\ntrouble = trouble:Trouble\n")
    (tmp_path / "trouble.py").write_text(PLUGIN)
    settings = 'hub.control_port = 0\ncomponents.hub.services = ["trouble"]'
    machine.home.config_file.write_text(settings)
    started = []

    async def start(under, **env):
        env = os.environ | env | {"PYTHONPATH": str(tmp_path)}
        command = (TAU, "hub", "run", "--under", under)
        started.append(await asyncio.create_subprocess_exec(*command, env=env))
        await until(lambda: machine.hub and machine.hub.port)
        return started[-1]

    yield start
    for process in started:
        if process.returncode is None:
            process.kill()
        await process.wait()


@pytest.fixture
def notify():
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,  # a socket's path must be short
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link,
    ):
        link.bind(f"{folder}/notify")
        link.settimeout(20)
        yield link


def hear(notify, state):
    """Everything up to ``state``."""
    return list(iter(lambda: notify.recv(1024).decode().split()[0], state))


async def visit(hub, machine, path):
    async def answered():
        async with hub.http.get(f"http://127.0.0.1:{machine.hub.port}{path}") as response:
            return response.ok and await response.text()

    return await until(answered)


async def test_systemd_hears_of_each_state(supervised, notify, machine, hub):
    env = {"NOTIFY_SOCKET": notify.getsockname(), "WATCHDOG_USEC": "400000"}
    process = await supervised("systemd", **env)
    hear(notify, "READY=1")
    for _ in range(3):
        hear(notify, "WATCHDOG=1")

    process.send_signal(signal.SIGHUP)
    hear(notify, "RELOADING=1")
    assert "STOPPING=1" not in hear(notify, "READY=1")
    hear(notify, "WATCHDOG=1")
    assert machine.hub.pid == process.pid
    inherited = await visit(hub, machine, "/child_env")
    assert not [name for name in ("NOTIFY_SOCKET", "WATCHDOG", "TAU_HUB") if name in inherited]

    process.terminate()
    hear(notify, "STOPPING=1")
    assert await process.wait() == 0


def test_a_reload_is_stamped_with_the_monotonic_clock(notify, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", notify.getsockname())
    monkeypatch.setenv("WATCHDOG_USEC", "not a number")
    before = time.monotonic_ns() // 1000
    Supervisor("systemd").notify("RELOADING=1")
    fields = dict(line.split("=") for line in notify.recv(1024).decode().splitlines())
    assert before <= int(fields["MONOTONIC_USEC"]) <= time.monotonic_ns() // 1000


@pytest.mark.parametrize(
    ("under", "pid", "is_meant"),
    [("systemd", os.getpid, True), (None, os.getppid, False), ("nobody", str, False)],
)
def test_the_hub_does_not_speak_for_a_service_that_started_it(monkeypatch, under, pid, is_meant):
    monkeypatch.setenv("NOTIFY_SOCKET", "/nowhere")
    monkeypatch.setenv("WATCHDOG_PID", str(pid()))
    monkeypatch.setattr(signal, "alarm", lambda seconds: 0)  # pytest-timeout has set one
    assert bool(Supervisor(under).hand_over()) is is_meant
    assert "NOTIFY_SOCKET" not in os.environ


async def test_a_blocked_loop_starves_systemds_watchdog(supervised, notify, machine, hub, tau):
    env = {"NOTIFY_SOCKET": notify.getsockname(), "WATCHDOG_USEC": "200000"}
    process = await supervised("systemd", **env)
    await visit(hub, machine, "/child_env")
    with socket.create_connection(("127.0.0.1", machine.hub.port)) as link:
        link.sendall(b"GET /block HTTP/1.1\r\nHost: localhost\r\n\r\n")
        notify.settimeout(1.5)
        with pytest.raises(TimeoutError):
            hear(notify, "the end")
        process.send_signal(signal.SIGALRM)  # the unit's WatchdogSignal
        assert await process.wait() == -signal.SIGALRM
    assert "in block" in tau("hub", "logs", "-n", 1000)


async def test_under_launchd_a_hang_ends_the_hub_and_is_logged(supervised, machine, hub):
    process = await supervised("launchd", WATCHDOG_USEC="5000000")

    async def has_outlived_the_limit():
        return json.loads(await visit(hub, machine, "/health"))["uptime_s"] > 5.5

    await until(has_outlived_the_limit)
    await visit(hub, machine, "/child_env")
    with socket.create_connection(("127.0.0.1", machine.hub.port)) as link:
        link.sendall(b"GET /hold_the_gil HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert await process.wait() == -signal.SIGALRM
    await supervised("launchd")
    await until(lambda: "in hold_the_gil" in logs.log_file(machine.home).read_text())
    assert logs.stray_file(machine.home).stat().st_size == 0


def test_stray_output_is_bounded(home):
    with logs.open_stray_file(Home(home)) as file:
        file.write(b"x" * 10**6 + b"the end")
        taken = logs.take_stray_output(file)
        file.write(b"more")
    assert (len(taken), taken[-7:]) == (logs.STRAY_BYTES_KEPT, "the end")
    assert logs.stray_file(Home(home)).read_text() == "more"


def test_the_log_is_followed_through_a_rotation(home):
    file = logs.log_file(Home(home))
    file.parent.mkdir(parents=True)
    file.write_text("one\ntwo\n")
    lines = logs.read_log(Home(home), 1, follow=True)
    assert next(lines) == "two"
    file.write_text("one\ntwo\nthree\n")
    file.rename(file.with_name("hub.log.1"))
    file.write_text("four\n")
    assert [next(lines), next(lines)] == ["three", "four"]


def test_a_record_cannot_steer_the_terminal():
    record = {"timestamp": "2030-01-02T12:00:00Z", "level": "info", "event": "a\x1b[2Jb", "id": 7}
    assert logs.format_record(json.dumps(record)).endswith("info    a [2Jb id=7")
