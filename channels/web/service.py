"""The ``web`` service. Starting it is cheap: no file is read until a browser asks."""

from aiohttp import web

from channels.web import NAME
from channels.web.assets import serve_file, serve_texts
from channels.web.draft import Draft
from channels.web.logins import Logins
from channels.web.setup import Setup
from hub.control_api.routes import Route
from hub.control_api.schemas import COUNT, TEXT, map_of, record
from hub.control_api.service import CONTROL_API
from hub.handle import HubHandle
from tau_core.config import Config

_TEXTS = record(language=TEXT, texts=map_of(TEXT))
_DRAFT = record(turn=TEXT, text=TEXT, stop=COUNT)
_FROM = record({"start": COUNT | {"minimum": 0, "maximum": 10**9 - 1}})


class WebService:
    name = NAME

    def __init__(self, config: Config) -> None:
        self._config = config

    async def start(self, hub: HubHandle) -> None:
        api = hub.require_service(CONTROL_API)
        logins, self._draft = Logins(hub.state, api.port), Draft()
        hub.subscribe(self._draft.follow)
        api.add_authenticator(logins.authenticate)
        api.add_routes(self, logins, Setup(self._config))

    async def stop(self) -> None:
        """The hub withdraws all that was added."""

    @Route("GET", "/", "The web page", gives="text/html", public=True)
    @Route("GET", "/web/static/{file:.+}", "A file of the page", gives="*/*", public=True)
    async def _file(self, request: web.Request) -> web.StreamResponse:
        return await serve_file(request)

    @Route("GET", "/web/texts", "The page's translations", _TEXTS, public=True)
    async def _texts(self, request: web.Request) -> web.Response:
        return await serve_texts(self._config.ui.language, request)

    @Route("GET", "/web/draft", "The reply that is being written in main", _DRAFT, query=_FROM)
    async def _show_draft(self, request: web.Request) -> web.Response:
        return await self._draft.show(request)
