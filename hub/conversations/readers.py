"""Kinds of attachment that a model cannot take as they are, such as recordings."""

from collections.abc import Awaitable, Callable

from hub.channel import Inbound
from hub.conversations.turn import HubTurn, TurnHooks
from hub.delivery.outbox import Outbox
from hub.journal.inbox import Accepted
from hub.lifecycle import Services
from tau_core.components import Group
from tau_core.concurrency import call_foreign

# Gives the message with words in place of those attachments, or None if there is nothing to answer.
Reader = Callable[[HubTurn, Accepted, Outbox, Services], Awaitable[Inbound | None]]

# By kind. A reader is no service, so it can also say why the service that it needs is absent.
READERS = Group("tau.attachment_readers", "attachment reader", lambda reader: reader)
VOICE = "voice"  # the service that reads answers aloud


class AttachmentReaders(TurnHooks):
    def __init__(self, outbox: Outbox, services: Services) -> None:
        self._outbox = outbox
        self._services = services

    async def on_input(self, turn: HubTurn, item: Accepted, message: Inbound) -> Inbound | None:
        kind = next((file.kind for file in message.attachments if file.kind in READERS), None)
        if kind is None:
            return message
        read: Reader = await call_foreign(READERS.component(kind).load)
        if not (in_words := await read(turn, item, self._outbox, self._services)):
            turn.unreadable.add(item.id)
        return in_words

    async def after_answer(self, turn: HubTurn, entry_id: str, text: str) -> None:
        """A recovered turn may be ahead of the service that answers a recording in kind."""
        if getattr(self._outbox.channels.get(turn.address.channel), "speaks", False):
            in_time = turn.hooks
            await self._services.wait(VOICE)
            for hook in turn.hooks:
                if hook not in in_time:
                    await hook.after_answer(turn, entry_id, text)
