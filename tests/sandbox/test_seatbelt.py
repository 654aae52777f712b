"""Seatbelt runs only on macOS, where the self-test guards it. This checks what it is given."""

from pathlib import Path

from tau_core.sandbox.plan import Plan
from tau_core.sandbox.seatbelt import Seatbelt
from tau_core.tools.shell_settings import ShellSettings


async def test_inner_places_come_last_and_no_name_becomes_a_rule(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    home = tmp_path / ".tau"
    folder = home / 'x")) (allow default'
    folder.mkdir(parents=True)
    plan = Plan(folder, hidden=[home], protected=[folder / ".git/config"], ports=[1234])
    seatbelt = Seatbelt(Path("/usr/bin/sandbox-exec"))
    async with seatbelt.confine(["true"], plan, ShellSettings()) as launch:
        scratch, profile = Path(launch.env["HOME"]), launch.words[2]
        assert (scratch / ".tau" / folder.name).resolve() == folder
    pairs = (word[2:].split("=", 1) for word in launch.words if word.startswith("-D"))
    named = {Path(path): f'(param "{name}")' for name, path in pairs}
    rules = [
        f"(deny file-read* file-write* (subpath {named[home]}))",
        f"(allow file-read* file-write* (subpath {named[folder]}))",
        f"(deny file-write* (subpath {named[folder / '.git/config']}))",
        f"(deny file-write-unlink (literal {named[folder / '.git']}))",
        '(allow network-outbound (remote ip "localhost:1234"))',
    ]
    assert sorted(rules, key=profile.index) == rules
    assert "allow default" not in profile
    assert not (scratch / ".tau").exists()
