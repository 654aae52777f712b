"""The scheduler as a hub service. Its entries load after it has started."""

import time
from collections.abc import Callable
from functools import partial

from aiohttp import web
from pydantic import Field, StrictBool

from hub.control_api.shapes import Shape, parse
from hub.handle import HubHandle
from hub.services.scheduler import NAME, ROUTE, runs
from hub.services.scheduler.book import ACTIONS, Book
from hub.services.scheduler.changes import EntryReverter
from hub.services.scheduler.commands import Commands
from hub.services.scheduler.desk import Desk
from hub.services.scheduler.firing import Firing
from hub.services.scheduler.tools import notify_tool, schedule_tool
from tau_core.components import CONTROL_API
from tau_core.config import Config


class _NewEntry(Shape):
    text: str
    when: str | None = None
    task: StrictBool = False
    zone: str | None = None
    key: str | None = Field(None, min_length=1, max_length=128)


class SchedulerService:
    name = NAME
    in_temporary_hub = True

    def __init__(self, config: Config, clock: Callable[[], float] = time.time) -> None:
        self._config = config
        self._clock = clock

    async def start(self, hub: HubHandle) -> None:
        book, fires = Book(self._config, hub.state, self._clock), not hub.temporary
        book.before_removal = partial(runs.abandon, hub)
        hub.add_reverter(NAME, EntryReverter(book))
        hub.add_tool(schedule_tool(hub, book))
        hub.add_tool(notify_tool(hub, book))
        for command in Commands(book, fires).all():
            hub.add_command(command)
        _add_routes(hub, book, Desk(book, fires))
        hub.spawn(Firing(hub, book).run())

    async def stop(self) -> None:
        """The hub withdraws all that was added."""


def _add_routes(hub: HubHandle, book: Book, desk: Desk) -> None:
    async def show(request: web.Request) -> web.Response:
        return web.json_response(await desk.list())

    async def add(request: web.Request) -> web.Response:
        new = parse(_NewEntry, await request.read())
        return web.json_response(await desk.add(**dict(new)), status=201)

    async def change(request: web.Request) -> web.Response:
        named = request.match_info
        return web.json_response(await desk.change(named["id"], named["action"]))

    async def reload(request: web.Request) -> web.Response:
        await book.reload()
        return web.json_response({})

    api = hub.find_service(CONTROL_API)
    api.add_route("GET", ROUTE, show)
    api.add_route("POST", ROUTE, add)
    api.add_route("POST", f"{ROUTE}/reload", reload)
    api.add_route("POST", f"{ROUTE}/{{id}}/{{action:{'|'.join(ACTIONS)}}}", change)
