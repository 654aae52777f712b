"""The ``bash`` tool."""

import asyncio
import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tau_core.config.schema import Name, Table
from tau_core.errors import TauError
from tau_core.secrets import scrub
from tau_core.tools.decorator import tau_tool
from tau_core.tools.files.access import explaining
from tau_core.tools.files.kept import keep
from tau_core.tools.files.reading import page_chars
from tau_core.tools.files.settings import access_for
from tau_core.tools.shell_environment import environment, search_path
from tau_core.tools.shell_process import Launch, Output, format_failure, run_program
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
    launching, output = _in_empty_folder if is_ruled else _in_workspace, Output()
    with explaining("run", "the command"):
        async with launching(context, command) as launch:
            status = await run_program(launch, output, timeout_s)
    report = await asyncio.to_thread(_abridge, context, output) or "[No output]"
    if is_ruled:
        report = f"{RULED}\n{report}"
    if status is None:
        raise ToolError(f"{report}\n[Timed out after {timeout_s} s, and killed]")
    if status:
        raise ToolError(f"{report}\n{format_failure(status)}")
    return report


@contextlib.asynccontextmanager
async def _in_workspace(context: ToolContext, command: str) -> AsyncIterator[Launch]:
    def prepare() -> Launch:
        passed = context.config.parse_component("shell", ShellSettings).pass_env
        env = environment(search_path(), ("HOME", "TMPDIR", *passed))
        shell = shutil.which("bash", path=env["PATH"]) or "/bin/bash"
        return Launch([shell, "--norc", "-c", "--", command], access_for(context).workspace, env)

    yield await asyncio.to_thread(prepare)


@contextlib.asynccontextmanager
async def _in_empty_folder(context: ToolContext, command: str) -> AsyncIterator[Launch]:
    from tau_core.tools.shell_ruled import RuledCommand

    ruled = await asyncio.to_thread(RuledCommand, command, context.config)
    empty = await asyncio.to_thread(tempfile.mkdtemp, prefix="rule-", dir=context.config.home.data)
    try:
        yield ruled.launch_in(Path(empty))
    finally:
        await asyncio.to_thread(shutil.rmtree, empty, ignore_errors=True)


def _abridge(context: ToolContext, output: Output) -> str:
    """Both ends of long output, and where the whole of it is."""
    text, half = scrub(output.text()).rstrip("\n"), page_chars(context) // 4
    if len(text) <= 2 * half:
        return text
    try:
        with explaining("save", "it"):
            file = keep(access_for(context).workspace, "output", "bash.txt", f"{text}\n".encode())
        where = f"The whole output is in {file}"
    except TauError as error:  # the command has run, so its result must still be told
        where = str(error)
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out. {where}]\n{text[-half:]}"
