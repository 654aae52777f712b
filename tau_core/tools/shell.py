"""The ``bash`` tool."""

import asyncio
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tau_core.config import Config
from tau_core.config.schema import Name, Table
from tau_core.errors import TauError, explaining
from tau_core.secrets import scrub
from tau_core.tools.decorator import tau_tool
from tau_core.tools.files.kept import keep
from tau_core.tools.files.reading import page_chars
from tau_core.tools.files.settings import access_for
from tau_core.tools.shell_backend import HostShell, RuledShell, ShellBackend
from tau_core.tools.shell_process import Output, format_failure
from tau_core.tools.tool import ToolContext, ToolError

RULED = "[A standing rule ran this, in an empty folder instead of the workspace]"


class ShellSettings(Table):
    pass_env: list[Name] = Field(default_factory=list)


@tau_tool(tier=2)
async def bash(
    context: ToolContext, command: str, timeout_s: Annotated[int, Field(ge=1, le=3600)] = 120
) -> str:
    """Run a command in the workspace once the owner approves. No stdin; background jobs end too."""
    if "\0" in command:
        raise ToolError("A command cannot hold a NUL.")
    is_ruled = context.key in context.turn.ruled_calls
    shell = RuledShell(context.config) if is_ruled else _shell_of(context.config)
    folder, output = (await asyncio.to_thread(access_for, context)).folder, Output()
    with explaining("run", "the command"):
        status = await shell.run(command, folder, output, timeout_s)
    report = await asyncio.to_thread(_abridge, output, folder, page_chars(context) // 4)
    if is_ruled:
        report = f"{RULED}\n{report}"
    if status is None:
        raise ToolError(f"{report}\n[Timed out after {timeout_s} s, and killed]")
    if status:
        raise ToolError(f"{report}\n{format_failure(status)}")
    return report


def _shell_of(config: Config) -> ShellBackend:
    return HostShell(config.parse_component("shell", ShellSettings).pass_env)


def _abridge(output: Output, folder: Path, half: int) -> str:
    """Both ends of long output, and where the whole of it is."""
    text = scrub(output.text()).rstrip("\n")
    if len(text) <= 2 * half:
        return text or "[No output]"
    try:
        with explaining("save", "it"):
            file = keep(folder, "output", "bash.txt", f"{text}\n".encode())
        where = f"The whole output is in {file}"
    except TauError as error:  # the command has run, so its result must still be told
        where = str(error)
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out. {where}]\n{text[-half:]}"
