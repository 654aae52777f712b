"""The reply that is being written, for a page that missed its start."""

from aiohttp import web

from hub.channel import MAIN
from hub.events import Event
from hub.events.progress import Progress


class Draft:
    def __init__(self) -> None:
        self._progress = Progress()

    def follow(self, event: Event) -> None:
        if event.conversation == MAIN:
            self._progress.follow(event)

    async def show(self, request: web.Request) -> web.Response:
        """The text from piece ``?start=`` on, and the ``stop`` from which to ask next."""
        start = request.query.get("start", "0")
        if not (start.isdecimal() and len(start) < 10):
            raise web.HTTPBadRequest(text="start: it must be a count of pieces.")
        progress = self._progress
        pieces = progress.pieces if progress.phase == "writing" else []
        text = "".join(pieces[int(start) :])
        return web.json_response({"turn": progress.turn, "text": text, "stop": len(pieces)})
