"""The owner's requests from outside a chat. The API serves them, or the CLI while no hub does."""

import asyncio
from dataclasses import dataclass

from hub.channel import Json
from hub.services.scheduler import wording
from hub.services.scheduler.entries import NO_WINDOW
from hub.services.scheduler.store import ScheduleStore
from hub.services.scheduler.timing import choose_zone
from tau_core.sessions.entries import new_id


@dataclass(frozen=True)
class ScheduleApi:
    store: ScheduleStore
    fires: bool

    async def list(self) -> Json:
        seen = await self.store.seen_by(NO_WINDOW)
        entries = await asyncio.to_thread(lambda: [wording.to_json(entry) for entry in seen])
        return {"entries": entries, "damaged": self.store.damaged, "fires": self.fires}

    async def add(
        self, text: str, when: str | None, task: bool, zone: str | None, key: str | None = None
    ) -> Json:
        """Without ``when``, ``text`` says when too."""
        from hub.services.scheduler.phrases import read_request, read_time

        zone, now = choose_zone(self.store.config, zone), self.store.clock()
        if when is None:
            timing, text = read_request(text, zone, now)
        else:
            timing = read_time(when, zone, now)
        entry = await self.store.add(f"api:{key or new_id()}", text, timing, NO_WINDOW, task)
        said = wording.confirm(entry, self.fires)
        return wording.to_json(entry) | {"message": said, "fires": self.fires}

    async def change(self, name: str, action: str) -> Json:
        said = await self.store.change(action, name, NO_WINDOW)
        if action == "resume" and not self.fires:
            said += f"\n{wording.not_firing()}"
        return {"message": said, "fires": self.fires}
