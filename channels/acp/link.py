"""A tie to one session's conversation, whose messages go in as an editor's."""

import asyncio
from collections.abc import Callable

from channels.acp import CONVERSATIONS, EDITOR, NAME
from hub.client.api import HubClient
from hub.client.link import Event, Link, Message
from hub.client.services import wait_for_service
from tau_core.concurrency import call_foreign
from tau_core.home import Home
from tau_core.language import use_language


class EditorLink(Link):
    channel = EDITOR

    def __init__(self, home: Home, session: str = "") -> None:
        super().__init__(home, CONVERSATIONS + session)
        self._session = session

    async def relay(self, listener: Callable[[Event], object]) -> None:
        """Call ``listener`` with each event, on the event loop, until the link is closed."""
        loop = asyncio.get_running_loop()

        def read() -> None:
            for event in self.events():
                loop.call_soon_threadsafe(listener, event)

        await call_foreign(read)

    def _attach(self, client: HubClient) -> None:
        use_language(client.get("/status")["language"])
        wait_for_service(self.home, NAME, "ACP", temporary_ok=True)
        super()._attach(client)

    def _post(self, message: Message) -> str:
        body = self._content_of(message) | {"session": self._session}
        return str(self._client.post(f"/{NAME}/messages", body)["id"])
