"""A caller's folder takes the workspace's place."""

import pytest

from tau_core.tools.shell_ruled import RuledCommand, Unfit
from tau_core.turn import Caller


async def test_files_and_commands_start_in_the_callers_folder(tools, outside, workspace):
    tools.caller = Caller(folder=outside)
    await tools.ok("write", path="note.txt", content="new")

    assert tools.asked == []
    assert await tools.ok("bash", command="cat note.txt") == "new"
    assert not any(workspace.iterdir())
    assert "out of reach" in await tools.error("ls", path=str(workspace))


async def test_a_folder_that_holds_the_home_does_not_open_it(tools, home):
    tools.caller = Caller(folder=home.parent)
    assert "private to tau" in await tools.error("read", path=f"{home.name}/tau.toml")


def test_a_ruled_command_stays_out_of_the_callers_folder(tools, outside):
    command = f"cat {outside}/note.txt"
    RuledCommand(command, tools.config)
    with pytest.raises(Unfit, match="the model can change"):
        RuledCommand(command, tools.config, outside)
