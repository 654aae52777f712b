"""The hub's commands in Telegram's menu, and in its spelling: ``/my-cmd`` is ``/my_cmd``."""

import asyncio
import re

from channels.telegram.api import BotApi
from hub.channel import RetryLater, Sender, Undeliverable
from hub.chat.access import Access
from hub.chat.styled import clean, clip, is_blank
from hub.events import Event
from hub.handle import HubHandle
from hub.slash import SlashCommand
from tau_core.concurrency import backoff, wait_for_event
from tau_core.messages import Json

SETTLE_S = 0.5  # services add their commands one by one, and the first reply comes first
LONGEST_RETRY_S = 600
MAX_COMMANDS = 100
MAX_NAME_CHARS = 32
MAX_MENU_BYTES = 5000  # undocumented: a little above this comes BOT_COMMANDS_TOO_MUCH
DESCRIPTION_UNITS = (256, 128, 96, 64, 48, 32, 16, 4)  # the first at which the menu fits

_GUEST, _OWNER = Sender("", "guest"), Sender("", "owner")


class Menu:
    def __init__(self, hub: HubHandle, api: BotApi) -> None:
        self._hub = hub
        self._api = api
        self._shown_to = ""
        self._changed = asyncio.Event()

    def refresh(self) -> None:
        self._changed.set()

    def on_event(self, event: Event) -> None:
        if event.type == "commands":
            self.refresh()

    def hub_name(self, typed: str) -> str:
        """The name of the command that the menu calls ``typed``, or else ``typed`` itself."""
        command = self._by_menu_name(_OWNER).get(typed.lower())
        return command.name if command else typed

    def menu_names(self) -> dict[str, str]:
        """Telegram ends a command at a hyphen, so a tap on ``/my-cmd`` would send ``/my``."""
        return {command.name: name for name, command in self._by_menu_name(_OWNER).items()}

    async def keep_current(self, access: Access) -> None:
        self._shown_to = access.owner
        delays = backoff(1, LONGEST_RETRY_S)
        while True:
            await asyncio.sleep(SETTLE_S)
            self._changed.clear()
            try:
                await self._publish(access.owner)
            except (RetryLater, Undeliverable) as fault:  # also until the owner has first written
                await wait_for_event(self._changed, getattr(fault, "wait_s", None) or next(delays))
            else:
                await self._changed.wait()

    async def _publish(self, owner: str) -> None:
        await self._api.identify()
        await self._api.call("setMyCommands", commands=self._entries(_GUEST))
        if owner:
            await self._api.call(
                "setMyCommands", commands=self._entries(_OWNER), scope=_scope(owner)
            )
        former, self._shown_to = self._shown_to, owner
        if former and former != owner:
            await self._api.call("deleteMyCommands", scope=_scope(former))

    def _entries(self, sender: Sender) -> list[Json]:
        """If there are too many, prompts and skills give way first."""
        named = self._by_menu_name(sender)
        for surplus in sorted(named, key=lambda name: named[name].prompts)[MAX_COMMANDS:]:
            del named[surplus]
        for limit in DESCRIPTION_UNITS:
            menu = {name: _description(command, limit) for name, command in named.items()}
            if len("".join([*menu, *menu.values()]).encode()) <= MAX_MENU_BYTES:
                break
        return [{"command": name, "description": text} for name, text in menu.items()]

    def _by_menu_name(self, sender: Sender) -> dict[str, SlashCommand]:
        """Of two that would be spelled alike, the one that needs no change or came first stays."""
        named: dict[str, SlashCommand] = {}
        for command in self._hub.commands_for(_OWNER):
            name = re.sub("[:-]", "_", command.name)[:MAX_NAME_CHARS]
            if name == command.name or name not in named:
                named[name] = command
        offered = {command.name for command in self._hub.commands_for(sender)}
        return {name: command for name, command in named.items() if command.name in offered}


def _description(command: SlashCommand, limit: int) -> str:
    text = clip(" ".join(clean(command.description).split()), limit)
    return command.name[:limit] if is_blank(text) else text


def _scope(chat: str) -> Json:
    return {"type": "chat", "chat_id": int(chat)}
