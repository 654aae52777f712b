"""Calls that are directed at a chat."""

import contextlib
from typing import IO, Any

from channels.telegram.access import Access
from channels.telegram.api import BotApi, Moved, Refused
from hub.channel import Address, Undeliverable
from tau_core.messages import Json

# A link preview makes Telegram fetch a URL that the model chose, and a URL can carry data out.
_NO_LINK_PREVIEW = {"link_preview_options": {"is_disabled": True}}


class Chats:
    def __init__(self, api: BotApi, access: Access) -> None:
        self._api = api
        self._access = access

    async def call(self, method: str, address: Address, **params: Any) -> Any:
        return await self._api.call(method, **self._access.target(address), **params)

    def current_id(self, address: Address) -> int:
        return int(self._access.target(address)["chat_id"])

    async def write(self, address: Address, part: Json) -> int:
        """Send a text message and return its id."""
        sent = await self.call("sendMessage", address, **part, **_NO_LINK_PREVIEW)
        return int(sent["message_id"])

    async def upload(
        self, address: Address, kind: str, name: str, content: IO[bytes], caption: str = ""
    ) -> int:
        """Send a file, close it, and return the message's id."""
        target = self._access.target(address)
        with content:
            sent = await self._api.upload(kind, name, content, caption=caption or None, **target)
        return int(sent["message_id"])

    async def edit(self, address: Address, part: Json) -> None:
        """Make the message ``part["message_id"]`` read as ``part`` does, if it does not yet."""
        try:
            await self.call("editMessageText", main_chat(address), **part, **_NO_LINK_PREVIEW)
        except Refused as refusal:
            if not refusal.mentions("not modified"):
                raise

    async def delete(self, chat: int, message_id: int) -> None:
        """``chat`` is where it was sent: after a group's move, the id names another message."""
        with contextlib.suppress(Undeliverable, Moved):  # it is gone already, or out of reach
            await self._api.call("deleteMessage", chat_id=chat, message_id=message_id)


def main_chat(address: Address) -> Address:
    return Address(address.channel, address.chat)
