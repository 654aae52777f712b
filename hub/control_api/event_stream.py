"""``GET /events``: live events as a stream of server-sent events."""

import asyncio
import contextlib
from typing import TYPE_CHECKING

from aiohttp import web
from pydantic_core import to_json

from hub.events import Event
from tau_core.concurrency import wait_for_event

if TYPE_CHECKING:
    from hub.core import Hub

HEARTBEAT_S = 15
MAX_BACKLOG = 10_000
FIRST_WATCHER_WITHIN_S = 15
LINGER_S = 0.1


class EventStreams:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._watchers: set[asyncio.Event] = set()
        self._watchers_changed = asyncio.Event()
        self._closed = False

    async def serve(self, request: web.Request) -> web.StreamResponse:
        wanted = request.query.get("conversation", "").lower()
        backlog: list[Event] = []
        ready = asyncio.Event()

        def collect(event: Event) -> None:
            if not wanted or event.conversation in (wanted, ""):
                backlog.append(event)
                ready.set()
            if len(backlog) > MAX_BACKLOG and request.transport:
                request.transport.abort()

        headers = {"Content-Type": "text/event-stream", "Cache-Control": "no-store"}
        response = web.StreamResponse(headers=headers)
        unsubscribe = self._hub.events.subscribe(collect)
        window = request.query.get("window", "")
        self._hub.events.open_windows.append(window)
        self._hub.events.followed.append(wanted)
        self._watchers.add(ready)
        self._watchers_changed.set()
        try:
            with contextlib.suppress(ConnectionError):
                await response.prepare(request)
                while backlog or not self._closed:
                    ready.clear()
                    lines = b"".join(b"data: %b\n\n" % to_json(e.to_json()) for e in backlog)
                    backlog.clear()
                    await response.write(lines or b":\n\n")
                    await wait_for_event(ready, 0 if self._closed else HEARTBEAT_S)
        finally:
            unsubscribe()
            self._hub.events.open_windows.remove(window)
            self._hub.events.followed.remove(wanted)
            self._watchers.discard(ready)
            self._watchers_changed.set()
        return response

    async def end_hub_when_unwatched(self) -> None:
        """A temporary hub lives for its clients."""
        await wait_for_event(self._watchers_changed, FIRST_WATCHER_WITHIN_S)
        while self._watchers_changed.is_set() or self._watchers:
            self._watchers_changed.clear()
            await wait_for_event(self._watchers_changed, 3600 if self._watchers else LINGER_S)
        await self._hub.conversations.finish_deferred()
        self._hub.end()

    def close(self) -> None:
        self._closed = True
        for ready in self._watchers:
            ready.set()
