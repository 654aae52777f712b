"""The ``web`` service. Starting it is cheap: no file is read until a browser asks."""

from functools import partial

from channels.web import NAME
from channels.web.assets import serve_file, serve_texts
from channels.web.draft import Draft
from channels.web.logins import Logins
from channels.web.setup import Setup
from hub.handle import HubHandle
from tau_core.components import CONTROL_API
from tau_core.config import Config


class WebService:
    name = NAME

    def __init__(self, config: Config) -> None:
        self._config = config

    async def start(self, hub: HubHandle) -> None:
        api = hub.find_service(CONTROL_API)
        logins, setup = Logins(hub.state, api.port), Setup(self._config)
        texts = partial(serve_texts, self._config.ui.language)
        draft = Draft()
        hub.subscribe(draft.follow)
        api.add_authenticator(logins.authenticate)
        api.add_route("GET", "/", serve_file, public=True)
        api.add_route("GET", "/web/static/{file:.+}", serve_file, public=True)
        api.add_route("GET", "/web/texts", texts, public=True)
        api.add_route("POST", "/web/login", logins.log_in, public=True)
        api.add_route("DELETE", "/web/login", logins.log_out)
        api.add_route("DELETE", "/web/logins", logins.log_out_all)
        api.add_route("POST", "/web/links", logins.make_link)
        api.add_route("GET", "/web/launch/{ticket}", logins.launch, public=True)
        api.add_route("GET", "/web/draft", draft.show)
        api.add_route("GET", "/web/setup", setup.show)
        api.add_route("POST", "/web/setup/model", setup.save_key)
        api.add_route("POST", "/web/setup/telegram", setup.save_token)

    async def stop(self) -> None:
        """The hub withdraws all that was added."""
