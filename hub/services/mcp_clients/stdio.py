"""The stdio transport. The SDK's own leaves a server, or a helper that it forked, running."""

import asyncio
import contextlib
import os
import shutil
import signal
from collections.abc import AsyncIterator, Mapping
from typing import BinaryIO

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage

from hub.services.mcp_clients.entries import Program
from hub.services.mcp_clients.wire import MAX_MESSAGE_BYTES, TooLong, messages_in
from tau_core.concurrency import wait_for_event
from tau_core.errors import TauError
from tau_core.home import Home
from tau_core.sdk_network import child_network_variables
from tau_core.secrets import scrub
from tau_core.tools.shell_environment import environment, search_path
from tau_core.tools.shell_process import DRAIN_S, Launch, process_group

KEPT_ERROR_BYTES = 4096
SHOWN_ERROR_CHARS = 300
EXIT_WITHIN_S = 0.2  # after its input has closed, and again after SIGTERM
EXIT_AFTER_OUTPUT_S = 2  # so that its exit status can be told

Incoming = SessionMessage | Exception
Streams = tuple[ObjectReceiveStream[Incoming], ObjectSendStream[SessionMessage]]


class _Stderr(asyncio.Protocol):
    def __init__(self) -> None:
        self.ended = asyncio.Event()
        self._tail = b""

    def data_received(self, data: bytes) -> None:
        self._tail = (self._tail + data)[-KEPT_ERROR_BYTES:]

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()

    def __str__(self) -> str:
        """The last line that speaks of an error, since a stack trace may follow it."""
        lines = scrub(self._tail.decode(errors="replace")).strip().splitlines() or [""]
        errors = (line for line in reversed(lines) if "error" in line.lower().partition(":")[0])
        return next(errors, lines[-1]).strip()[:SHOWN_ERROR_CHARS]


def prepare(program: Program, home: Home, variables: Mapping[str, str]) -> Launch:
    """It blocks. The default folder is neither the workspace, where the model could plant code,
    nor the home: many servers load the ``.env`` of their folder, or serve its files.
    """
    folder = home / program.folder if program.folder else home.data / "mcp"
    if not program.folder:
        folder.mkdir(mode=0o700, exist_ok=True)
    env = environment(search_path(), also=("HOME", "SHELL", "TMPDIR"))
    env |= child_network_variables(variables) | dict(program.env)
    command = program.words[0]
    if not folder.is_dir():
        raise TauError(f"Its folder {folder} does not exist.")
    if not shutil.which(str(folder / command) if "/" in command else command, path=env["PATH"]):
        hint = 'Arguments go in "args".' if " " in command else "Install it, or give its full path."
        raise TauError(f"There is no program '{command}' on the hub's PATH. {hint}")
    return Launch(program.words, folder, env)


@contextlib.asynccontextmanager
async def stdio_transport(launch: Launch) -> AsyncIterator[Streams]:
    """The body is interrupted by a ``TauError`` when the program ends."""
    loop = asyncio.get_running_loop()
    output, stderr = asyncio.StreamReader(MAX_MESSAGE_BYTES), _Stderr()
    async with contextlib.AsyncExitStack() as stack:
        (its_input, our_input), (our_output, its_output), (our_errors, its_errors) = (
            _pipe(stack) for _ in range(3)
        )
        requests, _ = await loop.connect_write_pipe(asyncio.Protocol, our_input)
        stack.callback(_close_input, requests)
        for protocol, pipe in (
            (lambda: asyncio.StreamReaderProtocol(output), our_output),
            (lambda: stderr, our_errors),
        ):
            stack.callback((await loop.connect_read_pipe(protocol, pipe))[0].close)
        process = await stack.enter_async_context(
            process_group(launch, its_output.fileno(), its_input.fileno(), its_errors.fileno())
        )
        for end in (its_input, its_output, its_errors):
            end.close()
        stack.push_async_callback(_stop, process, requests)
        received, incoming = anyio.create_memory_object_stream[Incoming]()
        outgoing, unsent = anyio.create_memory_object_stream[SessionMessage]()
        for stream in (received, incoming, outgoing, unsent):
            stack.enter_context(stream)
        async with anyio.create_task_group() as group:
            group.start_soon(_read, output, received)
            group.start_soon(_write, unsent, requests)
            group.start_soon(_watch, process, stderr)
            yield incoming, outgoing
            group.cancel_scope.cancel()


def _pipe(stack: contextlib.AsyncExitStack) -> tuple[BinaryIO, BinaryIO]:
    source, sink = os.pipe()
    enter = stack.enter_context
    return enter(os.fdopen(source, "rb", 0)), enter(os.fdopen(sink, "wb", 0))


async def _read(output: asyncio.StreamReader, received: ObjectSendStream[Incoming]) -> None:
    try:
        while line := await output.readline():
            for message in messages_in(line):
                await received.send(SessionMessage(message))
    except ValueError:
        raise TooLong from None
    except anyio.BrokenResourceError:
        return  # the session has ended
    await asyncio.sleep(EXIT_AFTER_OUTPUT_S)
    raise TauError("It closed its output.")


async def _write(unsent: ObjectReceiveStream[SessionMessage], pipe: asyncio.WriteTransport) -> None:
    async for sent in unsent:
        if pipe.get_write_buffer_size() > MAX_MESSAGE_BYTES:
            raise TauError("It has stopped reading its input.")
        pipe.write(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")


async def _watch(process: asyncio.subprocess.Process, stderr: _Stderr) -> None:
    status = await process.wait()
    await wait_for_event(stderr.ended, DRAIN_S)
    how = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
    raise TauError(f"It {how}. {stderr}".strip())


def _close_input(pipe: asyncio.WriteTransport) -> None:
    if pipe.get_write_buffer_size():  # closing would wait until all of it has been read
        pipe.abort()
    else:
        pipe.close()


async def _stop(process: asyncio.subprocess.Process, pipe: asyncio.WriteTransport) -> None:
    _close_input(pipe)
    if not await _has_exited(process):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)
        await _has_exited(process)


async def _has_exited(process: asyncio.subprocess.Process) -> bool:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), EXIT_WITHIN_S)
    return process.returncode is not None
