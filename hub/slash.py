"""Slash commands: what one is, and who may use which."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hub.channel import Inbound, Sender
from hub.events import Event, EventBus
from hub.journal.inbox import Accepted
from tau_core.config import Config
from tau_core.config.source import suggest
from tau_core.errors import NotFoundError, TauError
from tau_core.language import _
from tau_core.registry import EntityRef, Registry

if TYPE_CHECKING:
    from hub.conversations.conversation import Conversation

_NAME = r"[a-z][a-z0-9_:-]*"
_COMMAND = re.compile(rf"\s*/({_NAME})(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Invocation:
    item: Accepted  # a crash can make a command run again, for the same item
    argument: str
    conversation: "Conversation"


@dataclass(frozen=True)
class SlashCommand:
    name: str
    description: str
    run: Callable[[Invocation], Awaitable[str]]  # gives the reply; may raise TauError
    overtakes: bool = True  # act at once, not after the messages before it
    prompts: bool = False  # what ``run`` gives is no reply, but the message for the model
    offered_in: Callable[[str], bool] | None = None  # whether a window of the owner's has it
    leaves_turn: bool = False  # sent in place of an answer, it stops the turn that asks


def command_in(message: Inbound) -> tuple[str, str] | None:
    """The name and argument. A path such as ``/etc/hosts`` is no command, nor is a caption."""
    is_typed = not (message.attachments or message.spoken or message.extension)
    found = _COMMAND.fullmatch(message.text) if is_typed and message.kind == "message" else None
    return (found[1].lower(), (found[2] or "").strip()) if found else None


class CommandTable:
    def __init__(self, config: Config, events: EventBus) -> None:
        self._granted = config.guests.commands
        self._events = events
        self._registry = Registry()
        self._announcement: asyncio.Handle | None = None

    def add(self, command: SlashCommand) -> Callable[[], None]:
        """Return the function that removes it again. A prompt gives way to any other command."""
        if not re.fullmatch(_NAME, command.name):
            raise ValueError(f"A command's name must match {_NAME}, unlike '{command.name}'.")
        ref = EntityRef("command", command.name)
        holder = self._own(command.name)
        displaces = holder is not None and holder.prompts and not command.prompts
        self._registry.register(ref, command, override=displaces)
        self._announce_change()

        def remove() -> None:
            if self._own(command.name) is command:
                self._registry.remove(ref)
                self._announce_change()

        return remove

    def cover(self, command: SlashCommand) -> Callable[[], None]:
        """Put ``command`` over any of its name, where it is offered. Return what undoes it."""
        uncover = self._registry.cover("command", command.name, command)
        self._announce_change()

        def remove() -> None:
            uncover()
            self._announce_change()

        return remove

    def named(self, name: str, window: str = "") -> SlashCommand | None:
        layers: list[SlashCommand] = self._registry.layers("command", name)
        return next((c for c in layers if c.offered_in is None or c.offered_in(window)), None)

    def overtakes(self, name: str, window: str, recovered: bool) -> bool:
        """A mistyped command is answered at once; a recovered one may await its service."""
        command = self.named(name, window)
        return command.overtakes and not command.prompts if command else not recovered

    def offered_to(self, sender: Sender, window: str = "") -> list[SlashCommand]:
        names = self._registry.names("command")
        commands = filter(None, (self.named(name, window) for name in names))
        return [c for c in commands if sender.role == "owner" or c.name in self._granted]

    def find(self, name: str, sender: Sender, window: str) -> SlashCommand:
        offered = {command.name: command for command in self.offered_to(sender, window)}
        if name in offered:
            return offered[name]
        if self.named(name, window):
            raise TauError(_("/{name} is for the owner's private chats.", name=name))
        problem = _("There is no /{name}.", name=name[:64])
        raise NotFoundError(f"{problem} {suggest(name[:64], offered)}".strip())

    def _own(self, name: str) -> SlashCommand | None:
        """The one under all covers."""
        return next((c for c in self._registry.layers("command", name) if not c.offered_in), None)

    def _announce_change(self) -> None:
        """Once for all the changes made in one go: a reload can make hundreds."""
        if self._announcement:
            self._announcement.cancel()
        loop = asyncio.get_running_loop()
        self._announcement = loop.call_soon(self._events.publish, Event("commands"))
