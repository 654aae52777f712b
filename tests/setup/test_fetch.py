"""``tau fetch``, against the real channel."""

import subprocess
import sys

import pytest

from tau_core.home import Home
from tau_core.programs import find_program


def test_a_program_in_a_relative_folder_or_half_fetched_is_not_found(home, tmp_path, monkeypatch):
    for folder in (tmp_path / "bin", home / "data/programs/bwrap/bin"):
        folder.mkdir(parents=True)
        (folder / "bwrap").touch(mode=0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "bin")
    assert find_program(Home(home), "bwrap") is None
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert find_program(Home(home), "bwrap") == tmp_path / "bin/bwrap"


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is Linux's")
def test_bubblewrap_is_fetched_once_and_runs(tau, home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    tau("fetch", "bwrap", "--check", status=1)
    assert "Fetching" in tau("fetch", "bwrap")
    [path] = tau("fetch", "bwrap").splitlines()
    assert path.startswith(str(home))
    assert "bubblewrap" in subprocess.check_output([path, "--version"], text=True)
