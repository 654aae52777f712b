"""The scheduler as a hub service. Its entries load after it has started."""

import time
from collections.abc import Callable
from functools import partial

from aiohttp import web
from pydantic import Field, StrictBool

from hub.control_api.routes import Route
from hub.control_api.schemas import (
    COUNT,
    FLAG,
    NOTHING,
    TEXT,
    list_of,
    map_of,
    one_of,
    or_null,
    record,
)
from hub.control_api.service import CONTROL_API
from hub.control_api.shapes import Shape, parse
from hub.handle import HubHandle
from hub.services.scheduler import NAME, ROUTE, runs
from hub.services.scheduler.api import ScheduleApi
from hub.services.scheduler.changes import EntryReverter
from hub.services.scheduler.commands import schedule_commands
from hub.services.scheduler.firing import Firing
from hub.services.scheduler.store import ACTIONS, ScheduleStore
from hub.services.scheduler.task_tools import task_tools
from hub.services.scheduler.tools import schedule_tool
from tau_core.config import Config

_RUN = record(due=TEXT, at=TEXT, state=TEXT, missed=COUNT, message=TEXT, reason=TEXT, session=TEXT)
_SCHEDULED = {
    **dict.fromkeys(("id", "kind", "text", "zone", "conversation", "note", "summary"), TEXT),
    "state": one_of("active", "paused", "over"),
    "next": or_null(TEXT),
    "cron": or_null(TEXT),
    "repeats": or_null(TEXT),
    "runs": list_of(_RUN),
}
_SCHEDULE = record(entries=list_of(record(**_SCHEDULED)), damaged=map_of(TEXT), fires=FLAG)
_WHOLE = record(**_SCHEDULED, grants=list_of(TEXT), values=map_of(TEXT), message=TEXT, fires=FLAG)
_CHANGE_ROUTE = f"{ROUTE}/{{id}}/{{action:{'|'.join(ACTIONS)}}}"


class _NewEntry(Shape):
    text: str
    when: str | None = None
    task: StrictBool = False
    zone: str | None = None
    grants: list[str] = Field(default_factory=list)
    key: str | None = Field(None, min_length=1, max_length=128)


class _Edit(Shape):
    text: str | None = None
    when: str | None = None
    zone: str | None = None
    grants: list[str] | None = None


class SchedulerService:
    name = NAME
    in_temporary_hub = True

    def __init__(self, config: Config, clock: Callable[[], float] = time.time) -> None:
        self._config = config
        self._clock = clock

    async def start(self, hub: HubHandle) -> None:
        store = ScheduleStore(self._config, hub.state, hub.grants, self._clock)
        fires = not hub.temporary
        store.before_removal = partial(runs.abandon, hub)
        hub.add_reverter(NAME, EntryReverter(store))
        for tool in (schedule_tool(hub, store), *task_tools(hub, store)):
            hub.add_tool(tool)
        for command in schedule_commands(store, fires):
            hub.add_command(command)
        hub.require_service(CONTROL_API).add_routes(_Routes(ScheduleApi(store, fires)))
        hub.spawn(Firing(hub, store).run())

    async def stop(self) -> None:
        """The hub withdraws all that was added."""


class _Routes:
    def __init__(self, api: ScheduleApi) -> None:
        self._api = api

    @Route("GET", ROUTE, "The reminders and tasks", _SCHEDULE)
    async def show(self, request: web.Request) -> web.Response:
        return web.json_response(await self._api.list())

    @Route("POST", ROUTE, "Add a reminder or a task", _WHOLE, 201, body=_NewEntry)
    async def add(self, request: web.Request) -> web.Response:
        new = parse(_NewEntry, await request.read())
        return web.json_response(await self._api.add(**dict(new)), status=201)

    @Route("GET", f"{ROUTE}/{{id}}", "An entry, with its grants and state", _WHOLE)
    async def show_one(self, request: web.Request) -> web.Response:
        return web.json_response(await self._api.show(request.match_info["id"]))

    @Route("POST", f"{ROUTE}/{{id}}/edit", "Edit an entry", _WHOLE, body=_Edit)
    async def edit(self, request: web.Request) -> web.Response:
        edit = parse(_Edit, await request.read())
        return web.json_response(await self._api.edit(request.match_info["id"], **dict(edit)))

    @Route("POST", _CHANGE_ROUTE, "Change an entry", record(message=TEXT, fires=FLAG))
    async def change(self, request: web.Request) -> web.Response:
        named = request.match_info
        return web.json_response(await self._api.change(named["id"], named["action"]))

    @Route("POST", f"{ROUTE}/reload", "Read the schedule again", NOTHING)
    async def reload(self, request: web.Request) -> web.Response:
        await self._api.store.reload()
        return web.json_response({})
