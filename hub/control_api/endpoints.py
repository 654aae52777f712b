"""The control API's own routes."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Annotated, Literal

from aiohttp import web
from pydantic import Field, StrictBool, StringConstraints

from hub.approvals.approver import Approvals
from hub.channel import MAIN, Address, Attachment, Inbound, Sender
from hub.control_api.bodies import spooled
from hub.control_api.routes import RouteTable
from hub.control_api.shapes import Shape, json_response, parse
from hub.conversations.intake import Conversations
from hub.delivery.attachments import keep_upload
from hub.delivery.messenger import TooOften
from hub.delivery.trail import Trail
from hub.journal import Journal, inbox
from hub.programs import MAX_NOTICE_CHARS
from hub.programs.admission import program_of
from hub.programs.notifying import NoPhone, Notifier
from hub.slash import CommandTable, SlashCommand
from hub.spending.budget import Budget
from tau_core.config import Config
from tau_core.errors import TauError
from tau_core.messages import Json
from tau_core.sessions.entries import new_id
from tau_core.trace import Trace

OWNER = Sender("owner", "owner")
MAX_ATTACHMENTS = 20
IMAGE_TYPES = ("image/gif", "image/jpeg", "image/png", "image/webp")

Label = Annotated[str, StringConstraints(min_length=1, max_length=128)]
Window = Literal["api", "terminal", "web"]


class NewAttachment(Shape):
    upload: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{12}$")]
    name: Annotated[str, StringConstraints(max_length=1024)] = ""
    media_type: Label = "application/octet-stream"

    def for_hub(self) -> Attachment:
        is_image = self.media_type in IMAGE_TYPES
        return Attachment("image" if is_image else "file", self.upload, self.name, self.media_type)


NewAttachments = Annotated[tuple[NewAttachment, ...], Field(max_length=MAX_ATTACHMENTS)]


class _NewMessage(Shape):
    """It needs text, context or attachments. A note holds only text."""

    text: str
    attachments: NewAttachments = ()
    note: StrictBool = False
    spoken: StrictBool = False
    context: str = ""
    conversation: Annotated[Label, StringConstraints(pattern=r"^[A-Za-z0-9_.:-]+$")] = MAIN
    key: Label = Field(default_factory=new_id)
    channel: Window = "api"
    window: Label = Field(default_factory=new_id)


class _Answer(Shape):
    approve: StrictBool
    channel: Window | Literal["editor", "menubar"] = "api"


class _Notice(Shape):
    # The notifier checks these, in words that suit `tau notify` too.
    text: str = Field(json_schema_extra={"pattern": r"\S", "maxLength": MAX_NOTICE_CHARS})
    key: Label = Field(default_factory=new_id)


class Endpoints:
    def __init__(
        self,
        config: Config,
        journal: Journal,
        trail: Trail,
        conversations: Conversations,
        approvals: Approvals,
        commands: CommandTable,
        budget: Budget,
        notifier: Notifier,
        status: Callable[[], Json],
    ) -> None:
        self._config = config
        self._journal = journal
        self._trail = trail
        self._conversations = conversations
        self._approvals = approvals
        self._commands = commands
        self._budget = budget
        self._notifier = notifier
        self._status = status

    def mount(self, routes: RouteTable) -> None:
        routes.add("GET", "/health", self.health, public=True)
        routes.add("GET", "/status", self.status, public=True)
        routes.add("POST", "/messages", self.send)
        routes.add("POST", "/uploads", self.upload)
        routes.add("GET", "/messages/{id}", self.message)
        routes.add("DELETE", "/messages/{id}", self.withdraw)
        routes.add("GET", "/approvals", self.approvals)
        routes.add("POST", "/approvals/{id}", self.answer)
        routes.add("GET", "/commands", self.commands)
        routes.add("GET", "/turns", self.turns)
        routes.add("GET", "/spending", self.spending)
        routes.add("POST", "/notify", self.notify, scopes=["notify"])

    async def health(self, request: web.Request) -> web.Response:
        status = self._status()
        ok = status["storage_fault"] is None
        return json_response({"ok": ok, "pid": os.getpid(), "uptime_s": status["uptime_s"]})

    async def status(self, request: web.Request) -> web.Response:
        return json_response(self._status())

    async def send(self, request: web.Request) -> web.Response:
        new = parse(_NewMessage, await request.read())
        if not (new.text.strip() or new.context.strip() or new.attachments):
            raise TauError("text: the message is empty.")
        address, name = Address(new.channel, new.window), new.conversation.lower()
        files = tuple(attachment.for_hub() for attachment in new.attachments)
        message = Inbound(f"api:{new.key}", name, address, OWNER, new.text, new.context, files)
        message = replace(message, spoken=new.spoken)
        if new.note:
            if new.context or files:
                raise TauError("note: a note holds only text.")
            message = replace(message, kind="note", trace=Trace(outside=True))
        [message_id] = await self._conversations.submit([message])
        return json_response({"id": message_id}, 202)

    async def upload(self, request: web.Request) -> web.Response:
        home = self._config.home
        async with spooled(request, home.data) as content:
            return json_response({"upload": await keep_upload(home, content)}, 201)

    async def message(self, request: web.Request) -> web.Response:
        story = await self._trail.story(request.match_info["id"])
        return json_response(story | {"timezone": self._config.ui.timezone})

    async def withdraw(self, request: web.Request) -> web.Response:
        item = await self._journal.read(inbox.named, request.match_info["id"])
        if not await self._conversations.withdraw(item.message.conversation, item.id):
            raise web.HTTPConflict(text="Too late: the message is no longer waiting.")
        return json_response({"state": "stopped"})

    async def approvals(self, request: web.Request) -> web.Response:
        return json_response([found.to_json() for found in self._approvals.pending.values()])

    async def answer(self, request: web.Request) -> web.Response:
        given, name = parse(_Answer, await request.read()), request.match_info["id"]
        answer = await self._approvals.answer(name, given.approve, OWNER, given.channel)
        if not answer.counted:
            raise web.HTTPConflict(text=answer.text)
        return json_response({"state": answer.state, "text": answer.text})

    async def commands(self, request: web.Request) -> web.Response:
        return command_list(self._commands.offered_to(OWNER, request.query.get("window", "")))

    async def turns(self, request: web.Request) -> web.Response:
        why_waiting = self._trail.why_waiting
        return json_response(
            [
                {"id": head, "conversation": name, "reason": why_waiting(name)}
                for head, name in await self._journal.read(inbox.heads)
            ]
        )

    async def spending(self, request: web.Request) -> web.Response:
        return json_response(self._budget.summary())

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


def command_list(commands: Iterable[SlashCommand]) -> web.Response:
    return json_response([{"name": c.name, "description": c.description} for c in commands])
