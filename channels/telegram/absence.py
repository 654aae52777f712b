"""Tell the owner when tau was away for so long that Telegram may have dropped messages."""

import contextlib
import time

from channels.telegram import NAME
from hub.channel import Address, Reply
from hub.handle import HubHandle
from tau_core.errors import StorageError
from tau_core.language import _
from tau_core.messages import Json

UPDATES_KEPT_S = 86_400
STORE_EVERY_S = 3600

_RECORD = "polled_at"


class Absence:
    def __init__(self, hub: HubHandle, stored: Json) -> None:
        self._hub = hub
        self._polled_at: float | None = stored.get(_RECORD)
        self._stored_at = self._polled_at or 0.0

    async def note_poll(self, owner: Address | None) -> None:
        now, last = time.time(), self._polled_at
        if owner and last and now - last > UPDATES_KEPT_S:
            since, until = map(self._hub.config.local_time, (last, now - UPDATES_KEPT_S))
            notice = _(
                "I was away, and Telegram keeps a message for only a day. If you wrote between "
                "{since} and {until}, please send it again.",
                since=f"{since:%Y-%m-%d %H:%M}",
                until=f"{until:%Y-%m-%d %H:%M}",
            )
            await self._hub.post(f"{NAME}:away:{last}", owner, Reply(notice))
        if abs(now - self._stored_at) > STORE_EVERY_S:
            with contextlib.suppress(StorageError):  # the next poll tries again
                await self._hub.state.set(_RECORD, now)
                self._stored_at = now
        self._polled_at = now
