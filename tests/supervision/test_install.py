import asyncio
import json
import os
import shlex
import shutil
import socket
import sys

import psutil
import pytest

from hub.supervision import managers, units
from tau_core.home import Home
from tests.support.hub_process import run_tau
from tests.support.waiting import until

LEAN = '[components.hub]\nservices = ["control-api"]\n[hub]\ncontrol_port = 0\n'


@pytest.fixture(autouse=True)
def settings(home):
    (home / "tau.toml").write_text(LEAN)


def test_the_life_of_a_systemd_service(tau, machine):
    assert "Started the hub" in tau("hub", "install")
    assert f"systemctl --user enable {machine.job_file}" in machine.calls
    assert (machine.folder / "linger").exists()
    first = machine.hub.pid
    assert "already installed" in tau("hub", "install")
    status = json.loads(tau("hub", "status", "--json"))
    assert (status["pid"], status["installed"], status["manager"]) == (first, True, "systemd")

    assert json.loads(tau("hub", "restart", "--json"))["pid"] not in (first, None)
    assert json.loads(tau("hub", "status", "--json"))["last_crash"] is None

    assert "Stopped the hub" in tau("hub", "uninstall")
    assert not machine.hub
    assert not machine.job_file.exists()
    assert "not installed" in tau("hub", "uninstall")


def test_the_service_finds_the_shells_tools_but_not_its_secrets(tau, machine, monkeypatch):
    tool = machine.folder / "odd place" / "rare-tool"
    tool.parent.mkdir()
    tool.touch(0o755)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tool.parent}")
    monkeypatch.setenv("OPENAI_API_KEY", "only-in-the-shell")
    monkeypatch.setenv("GEMINI_API_KEY", "also-in-the-file")
    machine.home.env_file.write_text("GEMINI_API_KEY=also-in-the-file")
    machine.arrange("no-linger")
    said = tau("hub", "install")
    assert "sudo loginctl enable-linger" in said
    assert "OPENAI_API_KEY" in said
    assert str(machine.home.env_file) in said
    assert "GEMINI" not in said
    assert "only-in-the-shell" not in said

    env = psutil.Process(machine.hub.pid).environ()
    assert shutil.which("rare-tool", path=env["PATH"]) == str(tool)
    assert "OPENAI_API_KEY" not in env
    monkeypatch.setenv("PATH", env["PATH"])
    assert tau("hub", "systemd-unit") == machine.job_file.read_text()


def test_doctor_warns_of_linger_only_for_an_installed_hub(tau, machine):
    assert "enable-linger" not in tau("doctor")
    machine.job_file.parent.mkdir(parents=True)
    machine.job_file.touch()
    assert "sudo loginctl enable-linger" in tau("doctor")
    machine.arrange("linger")
    assert "enable-linger" not in tau("doctor")


def test_launchd_is_asked_again_while_it_unloads(tau, machine, launchd, monkeypatch):
    tau("hub", "install")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/new/bin")
    machine.arrange("refusal-1", "refusal-2")
    tau("hub", "install")
    assert sum("bootstrap" in call for call in machine.calls) == 4
    assert "/new/bin" in psutil.Process(machine.hub.pid).environ()["PATH"]

    tau("hub", "stop")
    assert not machine.hub
    assert not (machine.folder / "loaded").exists()
    tau("hub", "uninstall")
    assert not machine.job_file.exists()


def test_systemd_finds_a_unit_in_a_folder_that_only_the_shell_knows(tau, machine, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", "relative")
    assert machine.job_file.is_relative_to(machine.folder / ".config")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(machine.folder / "dotfiles"))
    assert "Started the hub" in tau("hub", "install")


def test_launchds_refusals_are_explained(tau, machine, launchd, monkeypatch):
    monkeypatch.setattr(managers, "BOOTSTRAP_WAITS_S", [0])
    machine.arrange("refusal-1", "refusal-2")
    assert "Login Items" in tau("hub", "install", status=1)
    machine.arrange("no-desktop")
    for command in ("start", "install"):
        said = tau("hub", command, status=1)
        assert "logged in at the Mac's screen" in said
        assert "without launchd" not in said  # it is installed, so `start` is no way out


def test_a_launchctl_that_cannot_run_is_not_taken_for_a_stopped_job(machine, launchd, monkeypatch):
    monkeypatch.setenv("PATH", str(machine.home.root))
    with pytest.raises(managers.ManagerError, match="Cannot run launchctl"):
        managers.manager_for(machine.home).stop()


async def test_a_command_from_the_chat_never_unloads_the_job(tau, machine, launchd, hub, model):
    hub.configure()
    await asyncio.to_thread(tau, "hub", "install")
    calls_before, first = len(machine.calls), machine.hub.pid
    on_a_mac = (
        "from hub.supervision import managers; managers.NATIVE = managers.Launchd;"
        "import tau_core.__main__"
    )
    command = shlex.join([sys.executable, "-c", on_a_mac, "hub"])
    hub.url, hub.token = (
        f"http://127.0.0.1:{machine.hub.port}",
        (hub.home / "data/control.token").read_text(),
    )
    script = f"{command} uninstall 2> refusal; {command} restart"
    await hub.send(f"use bash {json.dumps({'command': script, 'host': True})}")
    await hub.post(f"/approvals/{(await hub.pending_approval())['id']}", approve=True)
    await until(lambda: not machine.hub or machine.hub.pid != first)
    assert "in a terminal" in (hub.home / "workspace/refusal").read_text()
    assert [call.split()[1] for call in machine.calls[calls_before:]] == ["kickstart"]


async def test_install_takes_over_from_a_foreground_hub_only_if_it_can(tau, machine, hub):
    await hub.start()
    machine.arrange("no-bus")
    assert "Failed to connect to bus" in tau("hub", "install", status=1)
    assert machine.hub.pid == hub.process.pid
    assert not machine.job_file.exists()

    (machine.folder / "no-bus").unlink()
    assert f"outside systemd (pid {hub.process.pid})" in tau("hub", "install")
    assert await hub.process.wait() == 0
    assert json.loads(tau("hub", "status", "--json"))["last_crash"] is None


def test_install_refuses_a_broken_config(tau, machine):
    machine.home.config_file.write_text("[hub]\ncontrol_prot = 1")
    assert "line 2" in tau("hub", "install", status=1)
    assert not machine.calls


def test_install_reports_a_busy_port(tau, machine):
    with socket.create_server(("127.0.0.1", 0)) as rival:
        port = rival.getsockname()[1]
        machine.home.config_file.write_text(f"[hub]\ncontrol_port = {port}")
        outcome = json.loads(tau("hub", "install", "--json", status=1))
    assert (outcome["ok"], outcome["installed"]) == (False, True)
    assert f"Cannot listen on port {port}" in outcome["error"]
    assert f"Cannot listen on port {port}" in tau("hub", "status", status=1)


@pytest.mark.parametrize(
    ("under", "status"),
    [([], 1), (["--under", "systemd"], units.PERMANENT_ERROR), (["--under", "launchd"], 0)],
)
async def test_a_broken_config_ends_so_that_no_manager_retries(tau, home, under, status):
    Home(home).config_file.write_text("[hub]\ncontrol_prot = 1")
    ended = await run_tau("hub", "run", *under)
    assert (ended.code, len(ended.err.splitlines())) == (status, 1)
    assert "tau.toml, line 2: unknown key" in tau("hub", "status", status=1)


async def test_without_a_manager_the_hub_is_detached(tau, machine):
    machine.home.config_file.write_text("oops")
    assert "line 1" in (await run_tau("hub", "start")).err
    machine.home.config_file.write_text(LEAN)
    assert (await run_tau("hub", "start")).code == 0
    assert os.getsid(machine.hub.pid) == machine.hub.pid
    assert "already running" in tau("hub", "start")
    assert "reloaded" in tau("hub", "restart")
    tau("hub", "stop")
    assert json.loads(tau("hub", "status", "--json", status=1))["error"] is None
    assert not machine.calls
