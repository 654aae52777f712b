"""Where each update goes: to the hub, to pairing, to an approval, or nowhere."""

import contextlib
import zlib
from collections.abc import Iterator, Sequence

from channels.telegram import NAME, content
from channels.telegram.access import Access
from channels.telegram.api import BotApi
from channels.telegram.menu import Menu
from channels.telegram.pairing import CODE, Pairing
from channels.telegram.parts import APPROVE, CHOOSE, DENY
from channels.telegram.styled import clip
from channels.telegram.translation import Notice, Translator, unknown_kind
from hub.channel import MAIN, Inbound, Reply, RetryLater, Sender, Undeliverable
from hub.handle import HubHandle
from tau_core.errors import NotFoundError
from tau_core.language import _
from tau_core.logs import get_logger
from tau_core.messages import Json

UPDATE_KINDS = ("message", "edited_message", "callback_query")
MAX_TOAST_UNITS = 200

_MALFORMED = (AttributeError, LookupError, RecursionError, TypeError, ValueError)

log = get_logger(__name__)


class Update:
    def __init__(self, raw: Json, bot_id: int) -> None:
        self.kind = next(kind for kind in UPDATE_KINDS if kind in raw)
        self.body: Json = raw[self.kind]
        message = self.body["message"] if self.kind == "callback_query" else self.body
        self.chat = int(message["chat"]["id"])
        # Update ids start afresh after an idle week; a chat's message ids do not.
        own_id = message.get("message_id")
        version = raw["update_id"]
        if self.kind == "edited_message":  # also sent again when only a reaction has changed
            words = ascii(content.words_of(message)).encode()
            version = f"{message.get('edit_date')}-{zlib.crc32(words)}"
        self.key = f"{NAME}:{bot_id}:{self.chat}:{own_id}:{version}"


class Intake:
    def __init__(
        self, hub: HubHandle, api: BotApi, access: Access, pairing: Pairing, menu: Menu
    ) -> None:
        self._hub = hub
        self._api = api
        self._access = access
        self._pairing = pairing
        self._menu = menu
        self._translator = Translator(api, access, menu.hub_name)

    async def take(self, batch: Sequence[Json]) -> None:
        """Commit all that ``batch`` calls for. Taking an update twice changes nothing."""
        updates = list(self._parse(batch))
        if not self._api.username and any(update.chat < 0 for update in updates):
            # Only groups have to wait for the bot's name.
            await self._take([update for update in updates if update.chat > 0])
            updates = [update for update in updates if update.chat < 0]
            await self._api.identify()
        await self._take(updates)

    def _parse(self, batch: Sequence[Json]) -> Iterator[Update]:
        for raw in batch:
            with contextlib.suppress(StopIteration, *_MALFORMED):  # it belongs to no chat
                yield Update(raw, self._api.bot_id)

    async def _take(self, updates: Sequence[Update]) -> None:
        for update in updates:
            if update.chat < 0 and "media_group_id" in update.body:
                with contextlib.suppress(*_MALFORMED):  # the caption may be on a later picture
                    self._translator.is_for_bot(update.body)
        messages: list[Inbound] = []
        for update in updates:
            if await self._changes_access(update) or not self._access.allows(update.chat):
                continue
            if update.kind == "callback_query":
                await self._submit(messages)  # text that came first withdraws the approval
                await self._answer_tap(update)
                continue
            for item in self._translate(update):
                if isinstance(item, Notice):
                    await self._hub.post(item.key, item.address, Reply(item.text))
                else:
                    messages.append(item)
        await self._submit(messages)

    async def _submit(self, messages: list[Inbound]) -> None:
        if messages:
            await self._hub.submit(*messages)
            messages.clear()

    def _translate(self, update: Update) -> list[Inbound | Notice]:
        try:
            edited = update.kind == "edited_message"
            return list(self._translator.translate(update.key, update.body, edited))
        except _MALFORMED as error:
            log.warning("An update could not be read", key=update.key, error=type(error).__name__)
            notice = Notice(update.key, self._access.address(update.chat), unknown_kind())
            return [notice] if update.chat > 0 else []

    async def _changes_access(self, update: Update) -> bool:
        """Act on a group's new id or a pairing code, and say whether the update was one."""
        match update.body:
            case {"migrate_to_chat_id": int(new)}:
                await self._access.follow(update.chat, new)
            case {"migrate_from_chat_id": int(old)}:
                await self._access.follow(old, update.chat)
            case {"text": str(text)} if update.chat > 0 and (
                code := CODE.fullmatch(text.removeprefix("/start").strip())
            ):
                if self._pairing.accepts(update.chat, code[0]):
                    await self._pair(update)
            case _:
                return False
        return True

    async def _pair(self, update: Update) -> None:
        await self._access.set_owner(update.chat)
        welcome = Reply(_("You are now the owner of this tau. Write to me, or see /help."))
        await self._hub.post(update.key, self._access.address(update.chat), welcome)
        self._pairing.finish(content.name_of(update.body.get("from", {})))
        self._menu.refresh()

    async def _answer_tap(self, update: Update) -> None:
        match update.body:
            case {"id": query, "from": {"id": int()} as user, "data": str(data)}:
                sender = self._translator.sender(user, update.chat)
                line = await self._obey_tap(update, sender, data)
                self._hub.spawn(self._toast(query, line))

    async def _obey_tap(self, update: Update, sender: Sender, data: str) -> str:
        """Return what to tell whoever tapped, if anything."""
        verb, _colon, approval = data.partition(":")
        if verb in (APPROVE, DENY):
            try:
                return await self._hub.answer_approval(approval, verb == APPROVE, sender, NAME)
            except NotFoundError as error:
                return str(error)
        if verb == CHOOSE and sender.may("approve"):
            address, text = self._access.address(update.chat), f"/answer {approval}"
            await self._hub.submit(Inbound(update.key, MAIN, address, sender, text))
        return ""

    async def _toast(self, query: str, line: str) -> None:
        """A button spins until its tap is answered, if only with an empty line."""
        with contextlib.suppress(RetryLater, Undeliverable):  # the question's edit says it too
            text = clip(line, MAX_TOAST_UNITS)
            await self._api.call("answerCallbackQuery", callback_query_id=query, text=text)
