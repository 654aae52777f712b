"""The routes behind ``tau session``. While a hub runs, only it writes to the sessions."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from aiohttp import web
from pydantic import Field, StringConstraints

from hub.attachments import copies_folder
from hub.control_api.routes import RouteTable
from hub.control_api.shapes import Shape, json_response, parse
from tau_core.codec import well_formed
from tau_core.concurrency import uninterrupted
from tau_core.errors import NotFoundError
from tau_core.memory.searchable import SearchableStore
from tau_core.sessions.paths import PAGE, Record

if TYPE_CHECKING:
    from hub.archive.archive import Archive
    from hub.core import Hub


class _Session(Shape):
    session: str


class _Records(_Session):
    start: Annotated[int, Field(ge=0, lt=2**32)] = 0


class _NewSession(Shape):
    session: Annotated[str, StringConstraints(pattern=r"^main@[0-9a-f]{12}$")]
    upload: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{12}$")]


class ArchiveRoutes:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub

    def mount(self, routes: RouteTable) -> None:
        routes.add("GET", "/sessions/records", self.records)
        routes.add("POST", "/sessions", self.add)
        routes.add("DELETE", "/sessions", self.delete)

    async def records(self, request: web.Request) -> web.Response:
        wanted = parse(_Records, dict(request.query))
        page = await self._hub.agent.store.read(wanted.session, wanted.start, wanted.start + PAGE)
        return json_response([well_formed(record) for record in page])

    async def add(self, request: web.Request) -> web.Response:
        new = parse(_NewSession, await request.read())
        upload = copies_folder(self._hub.config.home) / new.upload
        records = await asyncio.to_thread(_read_entries, upload, new.session)
        await uninterrupted(self._archive().add(new.session, records))
        return json_response({"session": new.session}, 201)

    async def delete(self, request: web.Request) -> web.Response:
        session = parse(_Session, dict(request.query)).session
        await self._hub.trail.flush()
        return json_response({"copies": await uninterrupted(self._archive().delete(session))})

    def _archive(self) -> "Archive":
        from hub.archive.archive import Archive

        hub, conversations = self._hub, self._hub.conversations
        return Archive(
            hub.config.home,
            cast(SearchableStore, hub.agent.store),
            hub.journal,
            lambda name: conversations.choices_of(name).session,
            conversations.at_rest,
        )


def _read_entries(upload: Path, session: str) -> list[str]:
    try:
        with upload.open(encoding="utf-8") as lines:
            records = [line.removesuffix("\n") for line in lines]
        upload.unlink()
    except (OSError, UnicodeDecodeError):
        raise NotFoundError("upload: there is no such text file.") from None
    for position, text in enumerate(records):
        Record(session, position, text).entry()
    return records
