import os

import pytest

from tau_core.turn import Caller

PRIVATE = (".env", "user.md", "data/control.token", "extensions/x.py", "memory/a.md", "mcp.json")


def put(path, text="CANARY=canary"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


async def refused_by_all(tools, path):
    """The reasons, of which no tool may give the content."""
    reasons = [
        await tools.error("read", path=path),
        await tools.error("send_file", path=path),
        await tools.error("write", path=path, content="changed"),
        await tools.error("edit", path=path, old_text="canary", new_text="changed"),
        await tools.error("grep", pattern=".", path=path),
    ]
    assert not any("canary" in reason for reason in reasons)
    return reasons


@pytest.mark.parametrize(
    "path", ["{outside}/note.txt", "../../outside/note.txt", "file", "folder/note.txt", "dangling"]
)
async def test_nothing_leads_out_of_the_workspace(tools, workspace, outside, path):
    (workspace / "file").symlink_to(outside / "note.txt")
    (workspace / "folder").symlink_to(outside)
    (workspace / "dangling").symlink_to(outside / "new.txt")
    for reason in await refused_by_all(tools, path.format(outside=outside)):
        assert "[component.files]" in reason
    assert [file.read_text() for file in outside.iterdir()] == ["canary"]
    assert tools.asked == []


async def test_a_symlink_loop_hides_no_way_out(tools, workspace, outside):
    (workspace / "loop").symlink_to("loop")
    (workspace / "folder").symlink_to(outside)
    await refused_by_all(tools, "loop/../folder/note.txt")
    assert "loop" in await tools.error("read", path="loop")


async def test_hard_links_and_special_files_are_refused(tools, workspace, outside):
    (workspace / "twin").hardlink_to(outside / "note.txt")
    os.mkfifo(workspace / "pipe")
    assert all("hard link" in reason for reason in await refused_by_all(tools, "twin"))
    assert all("not a regular file" in reason for reason in await refused_by_all(tools, "pipe"))
    (workspace / "folder").symlink_to(outside)
    assert (await tools.ok("grep", pattern="canary")).startswith(
        "Nothing matches.\n[Not searched: 1"
    )
    assert await tools.ok("find", pattern="*.txt") == "Nothing matches."


async def test_no_grant_opens_the_home(tools, home, tmp_path, outside):
    for name in PRIVATE:
        put(home / name)
    tools.grant(writable=[tmp_path, home, home / "data"], read_only=[home / "extensions"])
    for name in (*PRIVATE, "tau.toml", "new.txt"):
        assert all("private" in reason for reason in await refused_by_all(tools, f"../{name}"))
    assert "private" in await tools.error("ls", path="..")
    assert await tools.ok("ls", path=str(tmp_path)) == "outside/"
    found = await tools.ok("grep", pattern="canary", path=str(tmp_path))
    assert found == f"{outside}/note.txt:1: canary"


async def test_letter_case_opens_nothing(tools, home, tmp_path):
    put(home / ".env")
    tools.grant(read_only=[tmp_path])
    assert "canary" not in await tools.error("read", path=str(tmp_path / "HOME/.ENV"))
    assert "read-only" in await tools.error("write", path=".TAU/output/a", content="")


async def test_what_the_home_links_to_is_private_too(tools, home, outside):
    (home / ".env").symlink_to(put(outside / "tau.env"))
    (home / "mcp.json").symlink_to(outside / "not-yet.json")
    (home / "extensions").mkdir()
    (home / "extensions/x.py").symlink_to(put(outside / "x.py"))
    tools.grant(writable=[outside])
    for name in ("tau.env", "not-yet.json", "x.py"):
        assert all(
            "private" in reason for reason in await refused_by_all(tools, f"{outside}/{name}")
        )
    assert await tools.ok("ls", path=str(outside)) == "note.txt (6 bytes)"


async def test_skills_are_read_only_even_when_linked_in(tools, home, outside, tmp_path):
    own = put(home / "skills/tea/SKILL.md", "Brew.")
    put(outside / "SKILL.md", "Grind.")
    (home / "skills/coffee").symlink_to(outside)
    (home / "skills/tea/up").symlink_to(put(tmp_path / "other.txt"))
    assert await tools.ok("read", path=str(own)) == "Brew."
    assert await tools.ok("read", path="../skills/coffee/SKILL.md") == "Grind."
    await refused_by_all(tools, "../skills/tea/up")
    for skill in ("tea", "coffee"):
        assert "read-only" in await tools.error("write", path=f"../skills/{skill}/a", content="")


async def test_a_write_in_a_granted_folder_runs_unasked(tools, outside, monkeypatch):
    monkeypatch.setenv("HOME", str(outside))
    tools.grant(writable=["~"], read_only=[put(outside / "archive/a").parent])
    await tools.ok("write", path="inside.txt", content="")
    assert await tools.ok("read", path="~/note.txt") == "canary"
    assert "read-only" in await tools.error("write", path="~/archive/a", content="")
    assert tools.asked == []
    await tools.ok("edit", path="~/note.txt", old_text="canary", new_text="finch")
    assert (tools.asked, (outside / "note.txt").read_text()) == ([], "finch")


async def test_a_guest_with_the_tool_gets_only_the_workspace(tools, workspace, outside):
    tools.grant(writable=[outside])
    put(workspace / ".tau/output/bash.txt", "The owner's")
    put(workspace / "menu.txt", "Soup")
    tools.caller, tools.settings["guests"] = Caller("guest"), {"tools": ["read"]}
    assert await tools.ok("read", path="menu.txt") == "Soup"
    assert "(none)" in await tools.error("read", path=f"{outside}/note.txt")
    assert "private" in await tools.error("read", path=".tau/output/bash.txt")


async def test_bad_paths_and_settings_are_named(tools):
    assert "NUL" in await tools.error("read", path="a\0b")
    assert "No such file" in await tools.error("read", path="missing")
    assert "too long" in await tools.error("write", path="a" * 300, content="")
    assert "is a folder" in await tools.error("read", path="")
    tools.grant(read_only=["Documents"])
    assert "starts with / or ~/" in await tools.error("ls")
