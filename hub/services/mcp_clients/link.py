"""The connection to one server, kept up by one task."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

import httpx2
from mcp import Client, MCPError, SessionNotFoundError, types
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from hub.services.mcp_clients.entries import Program, Remote
from hub.services.mcp_clients.listing import list_tools, mend_listing
from hub.services.mcp_clients.remote import HTTP_FAILURE, HttpFailure, http_transport
from hub.services.mcp_clients.results import content_of
from hub.services.mcp_clients.server import Server
from hub.services.mcp_clients.settings import Settings
from hub.services.mcp_clients.stdio import prepare, stdio_transport
from hub.services.mcp_clients.tools import adopt
from tau_core.components import own_version
from tau_core.concurrency import backoff, cancel_all, wait_for_event
from tau_core.config import Config
from tau_core.errors import TauError, describe
from tau_core.messages import Content, Json
from tau_core.tools.tool import ToolContext, ToolError

FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 300
LONGEST_ASKED_WAIT_S = 3600
STEADY_AFTER_S = 60
LIST_AGAIN_AFTER_S = 1
CALL_AWAITS_SERVER_S = 3


class Link:
    def __init__(
        self, server: Server, config: Config, settings: Settings, on_change: Callable[[], None]
    ) -> None:
        self._server = server
        self._config = config
        self._settings = settings
        self._on_change = on_change
        self._client: Client | None = None
        self._listing: Sequence[types.Tool] | None = None
        self._connected = asyncio.Event()
        self._in_doubt = asyncio.Event()  # its tools have changed, or it may have hung
        self._waits = backoff(FIRST_RETRY_S, LONGEST_RETRY_S)
        self._probes = True  # whether to ask for the newest revision first

    async def keep_up(self, entry: Program | Remote) -> None:
        """The SDK's client must be opened and closed by the same task."""
        while True:
            asked_s = 0.0
            try:
                await self._serve(entry)
            except Exception as error:
                self._server.set_state("down", self._explain(error))
                if isinstance(cause := _main_cause(error), HttpFailure):
                    asked_s = min(cause.retry_after_s, LONGEST_ASKED_WAIT_S)
            if (task := asyncio.current_task()) and task.cancelling():  # hidden by that error
                raise asyncio.CancelledError
            self._on_change()
            self._server.try_now.clear()
            await wait_for_event(self._server.try_now, max(next(self._waits), asked_s))

    async def call(self, tool: str, arguments: Json, context: ToolContext) -> list[Content]:
        async def show(progress: float, total: float | None, message: str | None) -> None:
            context.progress(message or f"{progress:g}" + (f" of {total:g}" if total else ""))

        subject, limit_s = f"The MCP server '{self._server.name}'", self._settings.call_timeout_s

        async def send() -> types.CallToolResult:
            await wait_for_event(self._connected, CALL_AWAITS_SERVER_S)
            if self._client is None:
                reason = self._server.reason
                raise ToolError(f"{subject} is down, so the tool was not run. {reason}")
            async with asyncio.timeout(limit_s):
                return await self._client.call_tool(tool, arguments, progress_callback=show)

        try:
            try:
                result = await send()
            except SessionNotFoundError:  # it ran nothing, and the next session can
                self._connected.clear()
                self._in_doubt.set()
                result = await send()
        except ToolError:
            raise
        except Exception as error:
            if not (isinstance(error, MCPError) and error.code == HTTP_FAILURE):
                self._in_doubt.set()
            unknown = "The call may have taken effect."
            if isinstance(error, TimeoutError):
                raise ToolError(f"{subject} gave no answer in {limit_s:g} s. {unknown}") from None
            if isinstance(error, ConnectionClosedError):
                raise ToolError(f"{subject} went away during the call. {unknown}") from None
            if isinstance(error, ValidationError):
                raise ToolError(f"{subject} gave a malformed result. {unknown}") from None
            raise ToolError(f"{subject} failed: {self._explain(error)}") from None
        self._reset_backoff()
        return await content_of(result)

    async def _serve(self, entry: Program | Remote) -> None:
        limit_s = self._settings.start_timeout_s
        async with (
            asyncio.timeout(limit_s) as deadline,
            self._open(entry) as client,
            contextlib.AsyncExitStack() as stack,
        ):
            following = asyncio.create_task(self._follow_changes(client))
            stack.push_async_callback(cancel_all, [following])
            stack.callback(self._disconnect, time.monotonic())
            while True:
                self._in_doubt.clear()
                await self._update_tools(client)
                deadline.reschedule(None)
                self._client = client
                self._connected.set()
                self._server.set_state("running")
                self._on_change()
                await asyncio.sleep(LIST_AGAIN_AFTER_S)
                await self._in_doubt.wait()
                deadline.reschedule(asyncio.get_running_loop().time() + limit_s)

    @contextlib.asynccontextmanager
    async def _open(self, entry: Program | Remote) -> AsyncIterator[Client]:
        transport: Any
        if isinstance(entry, Program):
            launch = await asyncio.to_thread(prepare, entry, self._config.home, self._config.env)
            transport, probes = stdio_transport(launch), self._probes
        else:
            transport, probes = http_transport(entry, self._config.env), not entry.is_sse
        # Some older programs exit at any first request but theirs, so the two take turns.
        self._probes = not probes
        async with Client(
            transport,
            mode="auto" if probes else "legacy",
            client_info=types.Implementation(name="tau", version=own_version()),
            message_handler=self._on_message,
            validate_tool_results=False,  # the model reads them, whatever their shape
            cache=None,
            middleware=[mend_listing],
        ) as client:
            self._probes = probes
            yield client

    async def _follow_changes(self, client: Client) -> None:
        """Older revisions announce changes unasked. A stream that ends may mean a dead server."""
        tools = client.server_capabilities.tools
        if client.protocol_version in MODERN_PROTOCOL_VERSIONS and tools and tools.list_changed:
            for wait_s in backoff(LIST_AGAIN_AFTER_S, LONGEST_RETRY_S):
                with contextlib.suppress(Exception):  # listing the tools will name any fault
                    async with client.listen(tools_list_changed=True) as changes:
                        async for _ in changes:
                            self._in_doubt.set()
                self._in_doubt.set()
                await asyncio.sleep(wait_s)

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._in_doubt.set()

    async def _update_tools(self, client: Client) -> None:
        listing = await list_tools(client)
        if listing != self._listing:
            adopted = await asyncio.to_thread(
                adopt, self._server.name, listing, self._settings, self.call
            )
            self._server.set_tools(*adopted)
            self._listing = listing

    def _disconnect(self, connected_at: float) -> None:
        self._client = None
        self._connected.clear()
        if time.monotonic() - connected_at > STEADY_AFTER_S:
            self._reset_backoff()

    def _reset_backoff(self) -> None:
        self._waits = backoff(FIRST_RETRY_S, LONGEST_RETRY_S)

    def _explain(self, error: BaseException) -> str:
        cause = _main_cause(error)
        if isinstance(cause, TimeoutError):
            return f"It gave no answer in {self._settings.start_timeout_s:g} s."
        if isinstance(cause, ConnectionClosedError) and cause.__cause__:
            return self._explain(cause.__cause__)
        if isinstance(cause, httpx2.HTTPStatusError):  # its own text has the whole URL
            return f"It answers with HTTP {cause.response.status_code}."
        return cause.message if isinstance(cause, MCPError) else describe(cause)


def _main_cause(error: BaseException) -> BaseException:
    causes = _causes(error)
    return next((cause for cause in causes if isinstance(cause, TauError)), causes[0])


def _causes(error: BaseException) -> list[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        return [cause for member in error.exceptions for cause in _causes(member)]
    return [error]
