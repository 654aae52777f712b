import json
import os

import pytest

from hub.journal import Journal, grants
from tau_core.grants import ALWAYS, Subject
from tau_core.home import Home
from tau_core.tools.shell_ruled import RuledCommand, Unfit
from tests.hub.test_grants import answer
from tests.support.telegram import GUEST


def script(path, text="#!/bin/sh\necho ran\n"):
    path.write_text(text)
    path.chmod(0o755)
    return path


def use(command, host=True):
    return f"use bash {json.dumps({'command': command, 'host': host})}"


async def is_asked_about(hub, command):
    message = await hub.send(use(command))
    approval = await hub.pending_approval()
    await hub.post(f"/approvals/{approval['id']}", approve=False)
    replies = (await hub.finished(message))["replies"]
    assert approval["arguments"]["command"] == command
    return "\n".join(reply["text"] for reply in replies)


@pytest.mark.parametrize(
    "command", ["df -h /", "date '+%H:%M %Z'", "cat /etc/hosts", "echo 'https://a.example/?b=1&c'"]
)
def test_plain_commands_qualify(tools, tmp_path, command):
    launch = RuledCommand(command, tools.config).launch_in(tmp_path)
    assert launch.words[0].endswith(f"/{command.split()[0]}")
    assert launch.env["HOME"] == str(launch.folder)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        *(
            (c, "fixed words")
            for c in ("ls; ls", "ls | wc", "ls > a", "cat *", "cat ~/a", "ls\nls")
        ),
        *((c, "fixed words") for c in ("echo $(ls)", "echo `ls`", 'echo "$A"', "ls &", "cat <a")),
        pytest.param("echo " + "x" * 496, "longer than 500", id="long"),
        pytest.param("ls " + "/a," * 160, "too many paths", id="many paths"),
        ("PATH=. ls", "start with a program"),
        ("echo 'a", "not closed"),
        ("./run", "workspace"),
        ("run", "no program"),
        ("sh run", "runs other code"),
        ("env ls", "runs other code"),
        ("{outside}/alias -c ls", "runs other code"),
        ("{workspace}/run", "can change"),
        ("{outside}/link", "can change"),
        ("{outside}/detour", "can change"),
        ("{outside}/interpreted", "can change"),
        ("cat {outside}/link", "can change"),
        ("cat {workspace}/../memory/a.md", "roundabout"),
        ("make -C..", "roundabout"),
        ("cat ../control.token", "roundabout"),
        ("cat file://{workspace}/run", "roundabout"),
        ("grep -f{workspace}/run", "can change"),
        ("grep --file={workspace}/not-yet", "can change"),
        ("cat '{outside}/my files/a'", "can change"),
        ("grep -r a {outside}", "holds a folder"),
        ("find / -name run", "holds a folder"),
    ],
)
def test_anything_that_the_model_could_steer_is_refused(
    tools, workspace, outside, monkeypatch, command, reason
):
    (outside / "link").symlink_to(script(workspace / "run"))
    (outside / "alias").symlink_to("/bin/sh")
    (workspace / "hop").symlink_to("/bin/ls")
    (outside / "detour").symlink_to(workspace / "hop")
    script(outside / "interpreted", f"#!{workspace}/run\n")
    tools.grant(writable=[outside / "my files"])
    monkeypatch.setenv("PATH", f"{workspace}:{os.environ['PATH']}")
    with pytest.raises(Unfit, match=reason):
        RuledCommand(command.format(workspace=workspace, outside=outside), tools.config)


@pytest.mark.parametrize("folder", ["~", "~/.ssh", "~/.config/git", "/etc/nginx", "/usr"])
def test_no_rule_holds_if_the_model_can_write_settings(tools, outside, monkeypatch, folder):
    monkeypatch.setenv("HOME", str(outside))
    tools.grant(writable=[folder])
    with pytest.raises(Unfit, match="where programs find settings"):
        RuledCommand("date", tools.config)


async def test_a_rule_is_made_used_kept_and_revoked(hub, workspace):
    (workspace / "Makefile").touch()
    await hub.start()
    message = await hub.send(use("ls -A"))
    await hub.pending_approval()
    assert "Approved" in await hub.ask("/allow")
    assert (await hub.finished(message))["replies"][-1]["text"] == "echo: Makefile"

    await hub.restart_after_kill()
    rule, command = (await hub.ask("/rules")).split(": ")
    story = await hub.finished(await hub.send(use(command, host=False)))
    assert story["replies"][-1]["text"] == "echo: [No output]"
    assert f"rule {rule} allowed bash: ls -A" in [line["text"] for line in story["trail"]]
    assert not list(hub.home.glob("data/rule-*"))
    assert "denied" in await is_asked_about(hub, "ls -Al")

    assert await hub.ask(f"/revoke {rule.upper()}") == "Revoked: ls -A"
    assert "denied" in await is_asked_about(hub, "ls -A")
    assert "no such grant" in await hub.ask(f"/revoke {rule}")


async def test_always_is_offered_only_for_a_command_that_the_model_cannot_change(hub, workspace):
    script(workspace / "backup.sh")
    await hub.start()
    for command, scopes in (("./backup.sh", ["once"]), ("ls -A", ["once", "request", "always"])):
        message = await hub.send(use(command))
        assert (await answer(hub, scopes[-1]))["scopes"] == scopes
        await hub.finished(message)
    assert (await hub.ask("/rules")).endswith(": ls -A")
    assert await hub.ask(use("ls -A")) == "echo: [No output]"


async def test_an_unfit_command_is_refused_and_keeps_waiting(hub):
    await hub.start()
    assert "No command is waiting" in await hub.ask("/allow")
    await hub.send(use("./backup.sh"))
    approval = await hub.pending_approval()
    assert "is in the workspace" in await hub.ask("/allow")
    assert await hub.get("/approvals") == [approval]
    assert "no rules" in await hub.ask("/rules")


async def test_a_rule_is_checked_again_at_each_use(hub, workspace, outside):
    program = script(outside / "backup")
    await hub.start()
    assert "Always allowed" in await hub.ask(f"/allow {program}")
    assert await hub.ask(use(str(program))) == "echo: ran"
    program.unlink()
    program.symlink_to(script(workspace / "backup"))
    assert "the model can change" in await is_asked_about(hub, str(program))
    assert "on hold" in await hub.ask("/rules")


async def test_rules_never_serve_guests(hub, telegram):
    hub.settings["guests"] = {"tools": ["bash"], "commands": ["allow"]}
    await hub.start()
    assert "Always allowed" in await hub.ask("/allow date")
    telegram.say("/allow id", user=GUEST)
    await telegram.sees("is for the owner", GUEST)
    telegram.say(use("date"), user=GUEST)
    assert "a guest" in (await telegram.question()).text


async def test_the_number_of_rules_is_limited(hub, home):
    journal = Journal(Home(home))
    await journal.write(
        grants.replace, ALWAYS, [Subject("command", f"echo {n}") for n in range(199)]
    )
    await journal.close()
    await hub.start()
    assert "Always allowed" in await hub.ask("/allow df")
    assert "more than 200 grants" in await hub.ask("/allow du")
