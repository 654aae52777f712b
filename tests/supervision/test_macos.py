"""What launchd would keep from the hub is explained. Only macOS's version is simulated."""

import platform

import pytest

from tau_core import macos

SETTINGS = """
[components.hub]
services = ["control-api"]
[hub]
control_port = 0
[models.roles.local]
provider = "ollama"
model_id = "m"
base_url = "http://studio.local:11434"
[component.web_tools]
search_url = "http://192.168.1.9:8888"
"""


@pytest.fixture
def mac(home, launchd, monkeypatch):
    (home / "tau.toml").write_text(SETTINGS)

    def become(release, clone):
        monkeypatch.setattr(platform, "mac_ver", lambda: (release, ("", "", ""), "arm64"))
        monkeypatch.setattr(macos, "CHECKOUT", clone)

    return become


@pytest.mark.parametrize("command", [("doctor",), ("hub", "install")])
def test_a_guarded_folder_and_the_lan_are_named(tau, machine, mac, command):
    mac("15.2", machine.folder / "documents/code/tau")
    said = tau(*command)
    assert "its files in ~/Documents." in said
    assert "Full Disk Access" in said
    assert "refuse 192.168.1.9, studio.local with" in said


@pytest.mark.parametrize(("release", "clone"), [("14.7", "Documents-old/tau"), ("", "Desktop/tau")])
def test_nothing_is_said_where_it_does_not_apply(tau, machine, mac, release, clone):
    mac(release, machine.folder / clone)
    assert "launchd" not in tau("doctor")
