"""Put changed settings in force: check them, let tools finish, and start anew in place."""

import asyncio
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import web

from hub.approvals.questions import Questions
from hub.control_api.routes import Route
from hub.control_api.schemas import FLAG, record
from hub.events import Done, Event
from hub.events.bus import EventBus
from hub.supervision.lock import HomeLock
from tau_core.concurrency import call_foreign
from tau_core.errors import ConfigError, TauError
from tau_core.events import ToolEnd, ToolStart
from tau_core.home import Home
from tau_core.logs import get_logger

FINISH_TOOLS_WITHIN_S = 10
LOOK_EVERY_S = 0.05

log = get_logger(__name__)


@dataclass(eq=False, repr=False)
class Reloader:
    _home: Home
    _lock: HomeLock
    _events: EventBus
    _questions: Questions
    _start_anew: Callable[[], None]

    def __post_init__(self) -> None:
        self._turns_in_tools: set[str] = set()
        self._pending: asyncio.Task[None] | None = None
        self._events.subscribe(self._notice)

    def request(self) -> None:
        if not self._pending:
            self._pending = asyncio.create_task(self._reload())

    @Route("POST", "/reload", "Start anew with the current settings", record(reloading=FLAG), 202)
    async def _respond(self, request: web.Request) -> web.Response:
        await self._check()
        self.request()
        return web.json_response({"reloading": True}, status=202)

    async def _reload(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(FINISH_TOOLS_WITHIN_S):
                while self._tools_are_running():  # noqa: ASYNC110
                    await asyncio.sleep(LOOK_EVERY_S)
        try:
            await self._check()  # the files may have changed during the wait
        except TauError:
            self._pending = None
        else:
            log.info("Reloading")
            self._start_anew()

    async def _check(self) -> None:
        try:
            await call_foreign(self._check_files)
        except TauError as error:
            refusal = ConfigError(f"{error} The hub keeps its last good settings.")
            log.error(str(refusal))
            raise refusal from None

    def _check_files(self) -> None:
        from tau_core.config.checking import load_checked

        record = self._lock.record
        port = load_checked(self._home).hub.control_port
        if port not in (0, record.port) and not record.temporary:
            try:
                socket.create_server(("127.0.0.1", port)).close()
            except OSError as error:
                cause = os.strerror(error.errno or 0)
                raise ConfigError(f"Cannot listen on port {port}: {cause}.") from None

    def _tools_are_running(self) -> bool:
        asking = {approval.turn for approval in self._questions.pending.values()}
        return bool(self._turns_in_tools - asking)

    def _notice(self, event: Event) -> None:
        if isinstance(event.body, ToolStart):
            self._turns_in_tools.add(event.turn)
        elif isinstance(event.body, ToolEnd | Done):
            self._turns_in_tools.discard(event.turn)
