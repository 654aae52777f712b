import ctypes
import plistlib
import sys

import pytest

from menubar import errands, login
from tau_core.errors import TauError
from tau_core.home import Home
from tests.support.waiting import until

ODD_NAME = 'my %f 100% "$HOME" `é` it\'s a\\b'

on_linux = pytest.mark.skipif(sys.platform == "darwin", reason="needs GLib and systemd's side")


def launch_as_a_desktop_does(file):
    gio = ctypes.CDLL("libgio-2.0.so.0")
    gio.g_desktop_app_info_new_from_filename.restype = ctypes.c_void_p
    entry = gio.g_desktop_app_info_new_from_filename(bytes(file))
    assert entry
    assert gio.g_app_info_launch(ctypes.c_void_p(entry), None, None, None)


@on_linux
@pytest.mark.parametrize("name", [ODD_NAME, "a=b"])
async def test_odd_paths_reach_the_command_whole(tmp_path, monkeypatch, name):
    home, heard = Home(tmp_path / name), tmp_path / "heard"
    home.prepare()
    python = home / "python"
    python.write_text(f'#!/bin/sh\nprintf "%s\\n" "$TAU_HOME" "$0" "$*" > {heard}\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    login.add_entry(home)
    launch_as_a_desktop_does(login.entry_file(home))
    await until(lambda: heard.exists() and heard.read_text().count("\n") == 3)
    arguments = "-P -m tau_core menubar --tries 20"
    assert heard.read_text().splitlines() == [str(home.root), str(python), arguments]


def test_the_launch_agent(tmp_path, machine, monkeypatch):
    monkeypatch.setattr(login, "IS_MAC", True)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-files")
    home = Home(tmp_path / f"{ODD_NAME} <&>")
    login.add_entry(home)
    [file] = (machine.folder / "Library/LaunchAgents").iterdir()
    job = plistlib.loads(file.read_bytes())
    assert job["Label"] == file.stem
    assert job["EnvironmentVariables"]["TAU_HOME"] == str(home.root)
    assert job["ProgramArguments"][:5] == [sys.executable, "-P", "-m", "tau_core", "menubar"]
    assert "sk-not" not in file.read_text()
    assert login.entry_file(machine.home) != file
    login.remove_entry(home)
    assert not file.exists()


@on_linux
def test_a_refused_install_changes_nothing(machine):
    machine.arrange("no-bus")
    with pytest.raises(TauError, match="Failed to connect to bus"):
        errands.start_at_login(machine.home)
    assert login.read_login(machine.home) == (False, False)


def test_unticking_starts_no_hub(machine):
    login.add_entry(machine.home)
    errands.stop_starting_at_login(machine.home)
    assert login.read_login(machine.home) == (False, False)
    assert not machine.hub
