"""The channel that the hub's outbox delivers through."""

import asyncio
import base64
import contextlib
import io
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from channels.telegram import NAME
from channels.telegram.access import Access
from channels.telegram.api import BotApi, Moved, Refused
from channels.telegram.chats import Chats, main_chat
from channels.telegram.menu import Menu
from channels.telegram.parts import parts_of, without_document, without_entities
from channels.telegram.previews import Previews
from channels.telegram.voice_notes import record
from hub.channel import Address, Attachment, Outgoing, Reply, SendInstead, Undeliverable, VoiceNote
from hub.handle import HubHandle
from tau_core.language import _
from tau_core.messages import Json

SHORT_REPLY_CHARS = 2000  # converts in a millisecond or two
MAX_PHOTO_BYTES = 10 * 2**20
TOPIC_NOTE_LASTS_S = 60  # so that the parts of one reply share a note

_PHOTO_SUFFIXES = (".jpeg", ".jpg", ".png", ".webp")
_TOPIC_FAULTS = ("thread not found", "topic_closed", "topic_deleted")
_UNFIT_FOR_HEADER = re.compile(r'[\x00-\x1f\x7f"\\]')


class TelegramChannel:
    name = NAME
    speaks = True

    def __init__(
        self,
        hub: HubHandle,
        api: BotApi,
        access: Access,
        chats: Chats,
        previews: Previews,
        menu: Menu,
    ) -> None:
        self._hub = hub
        self._api = api
        self._access = access
        self._chats = chats
        self._previews = previews
        self._menu = menu
        self._topic_noted_until: dict[Address, float] = {}

    @property
    def owner_address(self) -> Address | None:
        return self._access.address(self._access.owner) if self._access.owner else None

    async def split(self, message: Outgoing) -> Sequence[Json]:
        if isinstance(message, VoiceNote):
            return await record(self._hub, message)
        if isinstance(message, Reply) and not message.markdown:
            message = replace(message, text=self._menu.respell_listed(message.text))
        if isinstance(message, Reply) and len(message.text) <= SHORT_REPLY_CHARS:
            return parts_of(message)
        return await asyncio.to_thread(parts_of, message)

    async def send(self, address: Address, part: Json) -> str:
        with self._previews.giving_way(address, at_once="text" in part):
            try:
                return str(await self._send(address, part))
            except Moved as moved:
                await self._access.follow(int(address.chat), moved.chat)
                raise  # the next attempt goes to the new id
            except Refused as refusal:
                if not (address.thread and _is_topic_lost(refusal)):
                    raise
            await self._note_lost_topic(address)
            return str(await self._send(main_chat(address), part))

    async def fetch(self, attachment: Attachment) -> bytes:
        return await self._api.download(attachment.ref)

    async def _send(self, address: Address, part: Json) -> int:
        if "voice" in part:
            sound = io.BytesIO(base64.b64decode(part["voice"]))
            return await self._chats.upload(address, "voice", "answer.ogg", sound)
        if "document" in part:
            return await self._send_document(address, part)
        if "path" in part:
            return await self._send_file(address, part)
        return await self._send_text(address, part)

    async def _send_text(self, address: Address, part: Json) -> int:
        if "message_id" in part:
            with contextlib.suppress(Refused):  # the question was deleted, so say it anew
                await self._chats.edit(address, part)
                return int(part["message_id"])
            part = {"text": part["text"], "entities": part["entities"]}
        try:
            return await self._chats.write(address, part)
        except Refused as refusal:
            if not part.get("entities") or _is_topic_lost(refusal):
                raise
        raise SendInstead(without_entities(part))

    async def _send_document(self, address: Address, part: Json) -> int:
        name, text = part["name"], io.BytesIO(part["document"].encode())
        try:
            return await self._chats.upload(address, "document", name, text, part["caption"])
        except Undeliverable as refusal:  # as in a group that forbids files
            if _is_topic_lost(refusal):
                raise
        raise SendInstead(await asyncio.to_thread(without_document, part))

    async def _send_file(self, address: Address, part: Json) -> int:
        name, caption = _UNFIT_FOR_HEADER.sub("_", part["name"]), part["caption"]
        copy = Path(part["path"])

        async def upload_as(kind: str) -> int:
            content = await asyncio.to_thread(copy.open, "rb")
            return await self._chats.upload(address, kind, name, content, caption)

        try:
            is_picture = name.lower().endswith(_PHOTO_SUFFIXES)
            if is_picture and (await asyncio.to_thread(copy.stat)).st_size <= MAX_PHOTO_BYTES:
                with contextlib.suppress(Refused):  # too tall, say; it can still go as a file
                    return await upload_as("photo")
            return await upload_as("document")
        except OSError as error:
            raise Undeliverable(f"Cannot read the copy of {name}: {error.strerror}.") from None

    async def _note_lost_topic(self, address: Address) -> None:
        if self._topic_noted_until.get(address, 0) < time.monotonic():
            note = _("This was meant for a topic that is closed or gone:")
            await self._chats.write(main_chat(address), {"text": note})
            self._topic_noted_until[address] = time.monotonic() + TOPIC_NOTE_LASTS_S


def _is_topic_lost(refusal: Undeliverable) -> bool:
    return isinstance(refusal, Refused) and refusal.mentions(*_TOPIC_FAULTS)
