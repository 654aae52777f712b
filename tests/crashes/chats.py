"""All that the crash tests know of a channel. To run them on another, add it to ``CHATS``."""

import copy
from contextlib import asynccontextmanager

from tests.support.telegram import OWNER, Telegram


class TelegramChat:
    """The owner's chat."""

    service = "telegram"
    part_chars = 4096

    def __init__(self, telegram):
        self._telegram = telegram
        self._approved = set()

    @classmethod
    @asynccontextmanager
    async def connected_to(cls, hub):
        async with Telegram() as telegram:
            telegram.connect(hub)
            yield cls(telegram)

    @property
    def texts(self):
        return self._telegram.texts()

    @property
    def has_handed_over(self):
        """Whether the channel has forgotten all that was said, so that only the hub has it."""
        return not self._telegram.pending

    def say(self, text):
        self._telegram.say(text)

    def approve(self):
        """Answer each open question, once. Return whether there was one."""
        new = [s for s in self._telegram.chats[OWNER] if s.buttons and s.id not in self._approved]
        for question in new:
            self._approved.add(question.id)
            self._telegram.tap(copy.copy(question), "Approve")
        return bool(new)


CHATS = [TelegramChat]
