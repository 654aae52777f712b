"""The owner's requests from outside a chat. The API serves them, or the CLI while no hub does."""

import asyncio

from hub.channel import Json
from hub.services.scheduler import wording
from hub.services.scheduler.book import Book
from hub.services.scheduler.entries import NO_WINDOW
from hub.services.scheduler.timing import choose_zone
from tau_core.sessions.entries import new_id


class Desk:
    def __init__(self, book: Book, fires: bool) -> None:
        self._book = book
        self._fires = fires

    async def list(self) -> Json:
        seen = await self._book.seen_by(NO_WINDOW)
        entries = await asyncio.to_thread(lambda: [wording.to_json(entry) for entry in seen])
        return {"entries": entries, "damaged": self._book.damaged, "fires": self._fires}

    async def add(
        self, text: str, when: str | None, task: bool, zone: str | None, key: str | None = None
    ) -> Json:
        """Without ``when``, ``text`` says when too."""
        from hub.services.scheduler.phrases import read_request, read_time

        book = self._book
        zone, now = choose_zone(book.config, zone), book.clock()
        if when is None:
            timing, text = read_request(text, zone, now)
        else:
            timing = read_time(when, zone, now)
        entry = await book.add(f"api:{key or new_id()}", text, timing, NO_WINDOW, task)
        said = wording.confirm(entry, self._fires)
        return wording.to_json(entry) | {"message": said, "fires": self._fires}

    async def change(self, name: str, action: str) -> Json:
        said = await self._book.change(action, name, NO_WINDOW)
        if action == "resume" and not self._fires:
            said += f"\n{wording.not_firing()}"
        return {"message": said, "fires": self._fires}
