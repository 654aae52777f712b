"""``/mcp``: streamable HTTP that keeps no sessions, so a restart ends only the open requests."""

import secrets
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress

from aiohttp import web
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic_core import from_json

from hub.handle import HubHandle
from hub.programs.admission import program_of
from hub.programs.asgi import Frame, serve_asgi
from hub.services.mcp_server import MAX_REQUEST_BYTES
from hub.services.mcp_server.handlers import SESSION_HEADER, Handlers
from hub.services.mcp_server.questions import ProgramQuestions
from hub.services.mcp_server.reading import Reading
from hub.services.mcp_server.tools import Tools

MAX_CONTROL_BYTES = 2**16

Receive = Callable[[], Awaitable[Frame]]
Send = Callable[[Frame], Awaitable[None]]


class Endpoint:
    """Clients of the older revisions cancel a call by its id, in a request of its own. They get a
    session id only so that two with one token cannot cancel each other's calls.
    """

    def __init__(
        self, hub: HubHandle, questions: ProgramQuestions, offered: tuple[str, ...]
    ) -> None:
        self._handlers = Handlers(Tools(hub, questions, offered), Reading(hub))
        self._manager = StreamableHTTPSessionManager(
            self._handlers.server, stateless=True, max_request_body_size=MAX_REQUEST_BYTES
        )

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._manager.run()

    async def serve(self, request: web.Request) -> web.StreamResponse:
        match _control_message(await request.read()):
            case {"method": "initialize"}:
                return await serve_asgi(self._greet, request)
            case {"method": "notifications/cancelled", "params": {"requestId": cancelled}}:
                session = request.headers.get(SESSION_HEADER, "")
                key = (program_of(request).name, session, str(cancelled))
                if session and (call := self._handlers.calls.get(key)):
                    call.cancel()
        return await serve_asgi(self._manager.handle_request, request)

    async def _greet(self, scope: Frame, receive: Receive, send: Send) -> None:
        async def send_with_session(frame: Frame) -> None:
            if frame["type"] == "http.response.start":
                session = (SESSION_HEADER.encode(), secrets.token_hex(16).encode())
                frame["headers"] = [*frame["headers"], session]
            await send(frame)

        await self._manager.handle_request(scope, receive, send_with_session)


def _control_message(body: bytes) -> object:
    with suppress(ValueError):  # the SDK answers that
        return from_json(body) if len(body) <= MAX_CONTROL_BYTES else None
    return None
