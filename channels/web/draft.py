"""The reply that is being written, for a page that missed its start."""

from aiohttp import web

from hub.channel import MAIN
from hub.events import Event

_ENDINGS = ("model_start", "model_retry", "model_end", "waiting", "done")


class Draft:
    def __init__(self) -> None:
        self._turn = ""
        self._pieces: list[str] = []

    def follow(self, event: Event) -> None:
        if event.conversation != MAIN:
            return
        if event.type == "text":
            self._turn = event.turn
            self._pieces.append(event.data["text"])
        elif event.turn == self._turn and event.type in _ENDINGS:
            self._pieces.clear()

    async def show(self, request: web.Request) -> web.Response:
        """The text from piece ``?start=`` on, and the ``stop`` from which to ask next."""
        start = request.query.get("start", "0")
        if not (start.isdecimal() and len(start) < 10):
            raise web.HTTPBadRequest(text="start: it must be a count of pieces.")
        text = "".join(self._pieces[int(start) :])
        return web.json_response({"turn": self._turn, "text": text, "stop": len(self._pieces)})
