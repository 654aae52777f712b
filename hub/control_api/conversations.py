"""The routes that list the conversations, and give the entries of one."""

from contextlib import aclosing
from dataclasses import replace
from typing import Annotated

from aiohttp import web
from pydantic import Field

from hub.control_api.routes import Route
from hub.control_api.schemas import FLAG, OBJECT, TEXT, TIME, list_of, one_of, or_null, record
from hub.control_api.shapes import Shape, json_response, parse
from hub.conversations.intake import Conversations
from hub.trees.stamps import sent_by
from tau_core.agent.loop import ENDED_EARLY
from tau_core.errors import NotFoundError
from tau_core.messages import AssistantMessage, Json, ToolResult, UserMessage
from tau_core.sessions.entries import Branch, Entry, Note
from tau_core.sessions.paths import walk_back
from tau_core.sessions.store import SessionStore

_CALL = record(id=TEXT, tool=TEXT, arguments=OBJECT)
_ENTRY = record(
    {"tool_calls": list_of(_CALL), "tool": TEXT, "is_error": FLAG, "extension": TEXT},
    id=TEXT,
    at=TIME,
    turn=TEXT,
    role=one_of("user", "assistant", "tool", "note"),
    text=TEXT,
)
_CONVERSATION = record(name=TEXT, session=TEXT, role=TEXT, thinking=or_null(TEXT))
_HISTORY = record(name=TEXT, session=TEXT, entries=list_of(_ENTRY))


class _Page(Shape):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    before: str | None = None


class ConversationRoutes:
    def __init__(self, store: SessionStore, conversations: Conversations) -> None:
        self._store = store
        self._conversations = conversations

    @Route("GET", "/conversations", "The conversations", list_of(_CONVERSATION))
    async def conversations(self, request: web.Request) -> web.Response:
        every = self._conversations
        choices = {name: every.choices_of(name) for name in await every.names()}
        return json_response(
            [
                {"name": name, "session": c.session, "role": c.role, "thinking": c.thinking}
                for name, c in choices.items()
            ]
        )

    @Route("GET", "/conversations/{name}", "The entries of a conversation", _HISTORY, query=_Page)
    async def conversation(self, request: web.Request) -> web.Response:
        page, name = parse(_Page, dict(request.query)), request.match_info["name"].lower()
        session = self._conversations.choices_of(name).session
        entries: list[Json] = []
        reached = page.before is None
        async with aclosing(walk_back(self._store, session)) as path:
            async for entry in path:
                if reached and (shown := _show(entry)):
                    entries.append(shown)
                reached = reached or entry.id == page.before
                if len(entries) == page.limit:
                    break
        if not reached:
            raise NotFoundError("before: the conversation has no such entry.")
        return json_response({"name": name, "session": session, "entries": entries[::-1]})


def _show(entry: Entry) -> Json | None:
    match body := entry.body:
        case Note(text) if text == ENDED_EARLY:  # it speaks to the model
            return None
        case UserMessage() | Note():
            fields: Json = {"role": body.type}
        case AssistantMessage():
            calls = [
                {"id": c.id, "tool": c.name, "arguments": c.arguments} for c in body.tool_calls
            ]
            fields = {"role": "assistant", "tool_calls": calls}
        case Branch() if body.summary:
            return _show(replace(entry, body=Note(body.summary)))
        case ToolResult():
            fields = {"role": "tool", "tool": body.name, "is_error": body.is_error}
        case _:
            return None
    head = {"id": entry.id, "at": entry.at, "turn": entry.turn, "text": body.text}
    return head | fields | sent_by(entry)
