"""The protocol's methods, on the SDK's server."""

import asyncio
import contextlib
import itertools
from collections.abc import Awaitable, Iterator
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from hub.programs import Program, scopes_in
from hub.services.mcp_server import SCOPES_HEADER
from hub.services.mcp_server.reading import Reading
from hub.services.mcp_server.tools import Tools, UnknownTool
from tau_core.codec import well_formed
from tau_core.components import own_version
from tau_core.concurrency import cancel_all
from tau_core.errors import StorageError, TauError
from tau_core.secrets import scrub

SESSION_HEADER = "Mcp-Session-Id"
PROGRESS_EVERY_S = 5

Context = ServerRequestContext[Any, Any]
Paging = types.PaginatedRequestParams | None
CallKey = tuple[str, str, str]  # the program, its session and the request's id


class Handlers:
    def __init__(self, tools: Tools, reading: Reading) -> None:
        self._tools = tools
        self._reading = reading
        self.calls: dict[CallKey, asyncio.Task[str]] = {}
        self.server: Server[Any] = Server(
            "tau",
            version=own_version(),
            get_tool_input_schema=lambda name: None,  # no argument travels in a header
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_resource_templates,
            on_read_resource=self._read_resource,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
        )

    async def _list_tools(self, context: Context, params: Paging) -> types.ListToolsResult:
        _refuse_cursor(params)
        return types.ListToolsResult(tools=self._tools.for_program(_program(context)))

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            work = self._tools.call(_program(context), params.name, params.arguments or {})
            text, failed = await self._keep_waiting(context, work), False
        except UnknownTool as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        except TauError as error:
            text, failed = scrub(str(error)), True
        return types.CallToolResult(content=[_text(text)], is_error=failed)

    async def _keep_waiting(self, context: Context, work: Awaitable[str]) -> str:
        """Report progress meanwhile, since clients give up on a silent request."""
        assert context.request
        session = context.request.headers.get(SESSION_HEADER, "")
        key = (_program(context).name, session, str(context.request_id))
        task = self.calls[key] = asyncio.ensure_future(work)
        try:
            beats = itertools.count()
            while not task.done():
                await context.session.report_progress(next(beats), message="Waiting for an answer")
                await asyncio.wait([task], timeout=PROGRESS_EVERY_S)
            if task.cancelled():
                raise TauError("The request was cancelled.")
            return task.result()
        finally:
            if self.calls.get(key) is task:
                del self.calls[key]
            await cancel_all([task])

    async def _list_resources(self, context: Context, params: Paging) -> types.ListResourcesResult:
        _refuse_cursor(params)
        with _as_protocol_errors():
            found = await self._reading.resources(_program(context))
        return types.ListResourcesResult(resources=found)

    async def _list_resource_templates(self, *_: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def _read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        with _as_protocol_errors():
            found = await self._reading.resource(_program(context), params.uri)
        return types.ReadResourceResult(contents=[found])

    async def _list_prompts(self, context: Context, params: Paging) -> types.ListPromptsResult:
        _refuse_cursor(params)
        return types.ListPromptsResult(prompts=await self._reading.prompts(_program(context)))

    async def _get_prompt(
        self, context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        with _as_protocol_errors():
            text = await self._reading.prompt(_program(context), params)
        message = types.PromptMessage(role="user", content=_text(text))
        return types.GetPromptResult(messages=[message])


def _program(context: Context) -> Program:
    assert context.request
    program: Program = context.request.scope["state"]["program"]
    if (kept := context.request.headers.get(SCOPES_HEADER)) is None:
        return program
    return Program(program.name, program.scopes.intersection(scopes_in([kept])))


def _refuse_cursor(params: Paging) -> None:
    if params and params.cursor:
        raise MCPError(types.INVALID_PARAMS, "Invalid cursor: tau gives each list whole.")


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=well_formed(text))


@contextlib.contextmanager
def _as_protocol_errors() -> Iterator[None]:
    try:
        yield
    except TauError as error:
        code = types.INTERNAL_ERROR if isinstance(error, StorageError) else types.INVALID_PARAMS
        raise MCPError(code, scrub(str(error))) from None
