"""The message that holds a group's preview. It is always deleted, if need be after a restart."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from channels.telegram import NAME
from channels.telegram.chats import Chats
from hub.channel import Address, RetryLater, Undeliverable
from hub.handle import HubHandle
from tau_core.concurrency import backoff
from tau_core.errors import StorageError
from tau_core.language import _
from tau_core.messages import Json

LONGEST_RETRY_S = 60

_RECORD = "preview:"


class Placeholder:
    """It gets the turn's words only once its id is stored, so those cannot be stranded.

    No bot can find a message whose id it never learned, so the first words are ones that may stay.
    """

    def __init__(self, hub: HubHandle, chats: Chats, address: Address) -> None:
        self._hub = hub
        self._chats = chats
        self._address = address
        self._chat = chats.current_id(address)
        self._id: int | None = None
        self._ready = asyncio.Event()
        self._discarded = asyncio.Event()
        hub.spawn(self._live())  # a task of its own: a send that is cancelled would lose the id

    async def show(self, part: Json) -> None:
        await self._ready.wait()
        has_moved = self._chat != self._chats.current_id(self._address)
        if self._id and not has_moved and not self._hub.held_for(self._address):
            await self._chats.edit(self._address, part | {"message_id": self._id})

    def discard(self) -> None:
        self._discarded.set()

    async def _live(self) -> None:
        message_id = None
        with contextlib.suppress(RetryLater, Undeliverable, StorageError):
            async with reporting_floods(self._hub, self._address):
                opening = {"text": _("Working on it…"), "disable_notification": True}
                message_id = await self._chats.write(self._address, opening)
            await self._hub.state.set(_key(self._address, message_id), self._chat)
            self._id = message_id
        self._ready.set()
        if message_id:
            await self._discarded.wait()
            await _delete(self._hub, self._chats, self._address, self._chat, message_id)


def delete_leftovers(hub: HubHandle, chats: Chats, stored: Json) -> None:
    for key, sent_to in stored.items():
        if key.startswith(_RECORD):
            chat, message_id = key.removeprefix(_RECORD).split(":")
            hub.spawn(_delete(hub, chats, Address(NAME, chat), sent_to, int(message_id)))


@contextlib.asynccontextmanager
async def reporting_floods(hub: HubHandle, address: Address) -> AsyncIterator[None]:
    """Tell the hub of a 429, so that replies wait it out too."""
    try:
        yield
    except RetryLater as fault:
        if fault.wait_s:
            await hub.hold(address, fault.wait_s)
        raise


async def _delete(
    hub: HubHandle, chats: Chats, address: Address, chat: int, message_id: int
) -> None:
    for delay_s in backoff(0.5, LONGEST_RETRY_S):
        if held_s := hub.held_for(address):
            await asyncio.sleep(min(held_s, LONGEST_RETRY_S))  # a sleeping machine stops timers
            continue
        with contextlib.suppress(RetryLater, StorageError):
            async with reporting_floods(hub, address):
                await chats.delete(chat, message_id)
            await hub.state.delete(_key(address, message_id))
            return
        await asyncio.sleep(delay_s)


def _key(address: Address, message_id: int) -> str:
    return f"{_RECORD}{address.chat}:{message_id}"
