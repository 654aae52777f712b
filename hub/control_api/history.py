"""The routes that look back: sessions, their timelines, search, and the files that went by."""

import asyncio
from dataclasses import asdict
from functools import cached_property
from sqlite3 import Connection
from typing import TYPE_CHECKING, Annotated

from aiohttp import web
from pydantic import Field

from hub.channel import MAIN
from hub.control_api.paging import Timeline
from hub.control_api.routes import RouteTable
from hub.control_api.shapes import Shape, json_response, parse
from hub.conversations.intake import Conversations
from hub.delivery.attachments import copies_folder
from hub.delivery.trail import delivery_of
from hub.journal import Journal, inbox
from tau_core.errors import NotFoundError
from tau_core.home import Home
from tau_core.memory.searchable import SearchableStore
from tau_core.memory.words import query_terms
from tau_core.messages import Json
from tau_core.sessions.store import SessionStore, conversation_of, is_unsaved

if TYPE_CHECKING:
    from hub.trees.listing import Listing
    from hub.trees.outline import RecentOutline

GIST_CHARS = 160
RECENT_MESSAGES = 30
SEARCH_HITS = 30

# Whatever a file holds, no browser runs or shows it.
_INERT = {
    "Content-Type": "application/octet-stream",
    "Content-Disposition": "attachment",
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Position = Annotated[int, Field(ge=0)]


class _Session(Shape):
    conversation: str = MAIN
    session: str = ""


class _Rows(_Session):
    q: Annotated[str, Field(max_length=1000)] = ""
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    before: Position | None = None


class _Stretch(_Session):
    start: Position | None = None
    stop: Position | None = None
    near: float | None = None


class _Only(Shape):
    only: str = ""


class _Query(Shape):
    q: Annotated[str, Field(max_length=1000)]


class History:
    def __init__(
        self, home: Home, store: SessionStore, journal: Journal, conversations: Conversations
    ) -> None:
        self._home = home
        self._store = store
        self._journal = journal
        self._conversations = conversations

    @cached_property
    def _listing(self) -> "Listing":
        from hub.trees.listing import Listing

        return Listing(self._store)

    @cached_property
    def _outline(self) -> "RecentOutline":
        from hub.trees.outline import RecentOutline

        return RecentOutline(self._store)

    def mount(self, routes: RouteTable) -> None:
        routes.add("GET", "/messages", self.messages)
        routes.add("GET", "/sessions", self.sessions)
        routes.add("GET", "/timeline", self.timeline)
        routes.add("GET", "/tree", self.tree)
        routes.add("GET", "/search", self.search)
        routes.add("GET", "/files/{name:[0-9a-f]+}", self.file)

    async def messages(self, request: web.Request) -> web.Response:
        return json_response(await self._journal.read(_recent_messages))

    async def sessions(self, request: web.Request) -> web.Response:
        only = parse(_Only, dict(request.query)).only
        found = await self._listing.describe(await self._store.sessions(), only)
        return json_response([_name(self._timeline(s.session)) | asdict(s) for s in found])

    async def tree(self, request: web.Request) -> web.Response:
        wanted = parse(_Rows, dict(request.query))
        timeline = await self._find(wanted)
        whole = await self._outline.of(timeline.session)
        outline = await whole.matching(wanted.q)
        return json_response(await outline.page(wanted.before, wanted.limit))

    async def timeline(self, request: web.Request) -> web.Response:
        wanted = parse(_Stretch, dict(request.query))
        timeline = await self._find(wanted)
        start = wanted.start if wanted.near is None else await timeline.start_near(wanted.near)
        return json_response(_name(timeline) | await timeline.page(start, wanted.stop))

    async def search(self, request: web.Request) -> web.Response:
        store, terms = self._store, query_terms(parse(_Query, dict(request.query)).q)
        if not (terms and isinstance(store, SearchableStore)):
            return json_response({"hits": [], "complete": True})
        found = await store.search_sessions(terms, SEARCH_HITS)
        hits = [
            _name(self._timeline(p.source)) | {"at": p.at, "text": p.text} for p in found.passages
        ]
        return json_response({"hits": hits, "complete": found.complete})

    async def file(self, request: web.Request) -> web.StreamResponse:
        path = copies_folder(self._home) / request.match_info["name"][:64]
        if not await asyncio.to_thread(path.is_file):
            raise NotFoundError("That file is no longer kept.")
        return web.FileResponse(path, headers=_INERT)

    async def _find(self, wanted: _Session) -> Timeline:
        timeline = self._timeline(wanted.session or self._current(wanted.conversation.lower()))
        if not (timeline.is_current or await timeline.store.length(timeline.session)):
            raise NotFoundError("session: there is none of that name.")
        return timeline

    def _current(self, conversation: str) -> str:
        return self._conversations.choices_of(conversation).session

    def _timeline(self, session: str) -> Timeline:
        is_current = session == self._current(conversation_of(session))
        return Timeline(self._store, self._journal, session, is_current)


def _name(timeline: Timeline) -> Json:
    return {
        "session": timeline.session,
        "conversation": conversation_of(timeline.session),
        "current": timeline.is_current,
    }


def _recent_messages(db: Connection) -> list[Json]:
    return [
        {
            "id": item.id,
            "at": item.received_at,
            "conversation": item.message.conversation,
            "channel": item.message.address.channel,
            "text": item.message.text[:GIST_CHARS],
            "state": item.state,
            "delivery": delivery_of(db, item),
        }
        for item in inbox.newest(db, RECENT_MESSAGES)
        if not is_unsaved(item.message.conversation)
    ]
