"""The route by which a program writes to the owner."""

from aiohttp import web
from pydantic import Field

from hub.control_api.messages import Label
from hub.control_api.routes import Route
from hub.control_api.schemas import FLAG, record
from hub.control_api.shapes import Shape, json_response, parse
from hub.delivery.messenger import TooOften
from hub.programs import MAX_NOTICE_CHARS
from hub.programs.admission import program_of
from hub.programs.notifying import NoPhone, Notifier
from tau_core.sessions.entries import new_id


class _Notice(Shape):
    # The notifier checks these, in words that suit `tau notify` too.
    text: str = Field(json_schema_extra={"pattern": r"\S", "maxLength": MAX_NOTICE_CHARS})
    key: Label = Field(default_factory=new_id)


class NoticeRoutes:
    def __init__(self, notifier: Notifier) -> None:
        self._notifier = notifier

    @Route(
        "POST",
        "/notify",
        "Write to the owner's phone",
        record(queued=FLAG),
        202,
        scopes=["notify"],
        body=_Notice,
        refusals={409: "No phone is paired.", 429: "Too many; see Retry-After."},
    )
    async def notify(self, request: web.Request) -> web.Response:
        notice = parse(_Notice, await request.read())
        try:
            await self._notifier.notify(program_of(request), notice.text, notice.key)
        except NoPhone as error:
            raise web.HTTPConflict(text=str(error)) from None
        except TooOften as error:
            wait = {"Retry-After": str(error.wait_s)}
            raise web.HTTPTooManyRequests(text=str(error), headers=wait) from None
        return json_response({"queued": True}, 202)
