"""What a real hub's commands leave in the owner's folders."""

import os
import subprocess
import time

import pytest

from tests.support.folders import state_of
from tests.support.model_server import Call
from tests.support.waiting import until


@pytest.fixture
def workspace(home):
    (home / "workspace").mkdir()
    return home / "workspace"


async def run(hub, model, *commands):
    model.script = [*(Call("bash", {"command": command}) for command in commands), "Done"]
    assert "Done" in await hub.ask("go")


def git(folder, *words):
    return subprocess.check_output(["git", "-C", folder, *words], text=True).strip()


@pytest.mark.parametrize("was_down_for_long", [False, True])
async def test_what_would_run_later_is_blocked_after_a_kill(
    hub, model, workspace, was_down_for_long
):
    (workspace / ".vimrc").write_text("mine")
    await hub.start()
    command = "mkdir a; echo x > a/.envrc; git init -q; git config core.pager x; > made; sleep 60"
    model.script = [Call("bash", {"command": command}), "It broke off."]
    await hub.send("go")
    await until((workspace / "made").exists)
    await hub.kill()
    if was_down_for_long:  # so these files may as well be the owner's
        (record,) = (hub.home / "data/cache/commands").glob("*.json")
        os.utime(record, (time.time() - 3600,) * 2)
    await hub.start()
    assert (workspace / "a/.envrc").exists() == was_down_for_long
    assert ("pager" in git(workspace, "config", "--local", "--list")) == was_down_for_long
    assert (workspace / ".vimrc").read_text() == "mine"
    assert not list((hub.home / "data/cache/commands").glob("*.json"))


async def test_no_link_leads_to_an_unguarded_folder_and_a_locked_one_stays_so(
    hub, model, workspace
):
    (workspace / "locked").mkdir()
    (workspace / "locked/diary").write_text("mine")
    before = state_of(workspace / "locked")
    (workspace / "locked").chmod(0)
    await hub.start()
    await run(
        hub,
        model,
        "mkdir -p node_modules/a plain; touch node_modules/a/.envrc; ln -s node_modules/a one;"
        'mkdir "$MPLCONFIGDIR"; touch "$MPLCONFIGDIR/.envrc"; ln -s "$MPLCONFIGDIR" two;'
        "ln -s plain fine; ln -s ../node_modules plain/node_modules; chmod 700 locked; rm locked/*",
    )
    links = {path.name for path in workspace.iterdir() if path.is_symlink()}
    assert links == {"one.blocked", "two.blocked", "fine"}
    assert (workspace / "plain/node_modules").is_symlink()
    assert (workspace / "locked").stat().st_mode & 0o777 == 0
    (workspace / "locked").chmod(0o700)
    assert state_of(workspace / "locked")["diary"] == before["diary"]


async def test_a_commit_is_the_owners_and_their_other_settings_stay_outside(
    hub, model, workspace, tmp_path
):
    (user := tmp_path / "user").mkdir()
    (user / ".gitconfig").write_text(
        '[user]\nname = "The \\"Öwner\\" #1"\nemail = owner@example.com\n'
        "[init]\ndefaultBranch = trunk\n[github]\ntoken = canary\n"
    )
    hub.env["HOME"] = str(user)
    git(workspace, "init", "work")
    git(workspace / "work", "config", "user.email", "work@example.com")
    await hub.start()
    commit = "commit --allow-empty -m first"
    await run(hub, model, f"git init new; git -C new {commit}; git -C work {commit}; git config -l")
    author = "log", "--format=%an %ae"
    assert git(workspace / "new", *author, "trunk") == 'The "Öwner" #1 owner@example.com'
    assert git(workspace / "work", *author) == 'The "Öwner" #1 work@example.com'
    assert not model.requests[-1].mentions("canary")


async def test_a_granted_folder_that_is_out_of_reach_stops_no_command(
    hub, model, workspace, tmp_path
):
    granted = {name: [str(tmp_path / "shut" / name)] for name in ("read_only", "writable")}
    hub.settings["component"] = {"files": granted}
    (tmp_path / "shut").mkdir(mode=0)  # no obstacle to root
    await hub.start()
    await run(hub, model, "touch made")
    (tmp_path / "shut").chmod(0o700)
    assert (workspace / "made").exists()
