"""The routes that list the approvals, and answer one."""

from typing import Annotated

from aiohttp import web
from pydantic import StrictBool

from hub.approvals.questions import Questions
from hub.control_api.messages import OWNER
from hub.control_api.routes import Route
from hub.control_api.schemas import OBJECT, TEXT, TIME, list_of, record
from hub.control_api.shapes import Shape, channel_that, json_response, parse
from hub.traits import API

_APPROVAL = record(
    id=TEXT, conversation=TEXT, turn=TEXT, tool=TEXT, arguments=OBJECT, text=TEXT, expires_at=TIME
)


class _Answer(Shape):
    approve: StrictBool
    channel: Annotated[str, channel_that(lambda t: t.is_window or t.answers_approvals)] = API


class ApprovalRoutes:
    def __init__(self, approvals: Questions) -> None:
        self._approvals = approvals

    @Route("GET", "/approvals", "The pending approvals", list_of(_APPROVAL))
    async def approvals(self, request: web.Request) -> web.Response:
        return json_response([found.to_json() for found in self._approvals.pending.values()])

    @Route(
        "POST",
        "/approvals/{id}",
        "Approve or deny a tool call",
        record(state=TEXT, text=TEXT),
        body=_Answer,
        refusals={409: "It has been decided."},
    )
    async def answer(self, request: web.Request) -> web.Response:
        given, name = parse(_Answer, await request.read()), request.match_info["id"]
        answer = await self._approvals.answer(name, given.approve, OWNER, given.channel)
        if not answer.counted:
            raise web.HTTPConflict(text=answer.text)
        return json_response({"state": answer.state, "text": answer.text})
