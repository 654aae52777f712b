"""What approvals need of the turn that asks."""

from abc import ABC, abstractmethod

from hub.channel import Address
from hub.journal.inbox import Accepted
from tau_core.turn import Turn


class AskingTurn(Turn, ABC):
    head: Accepted  # the message that began it
    address: Address

    @abstractmethod
    def has_new_owner_text(self, seen: int) -> bool:
        """Whether the owner has said something new to the model, or later than message ``seen``."""

    @abstractmethod
    async def made_progress(self) -> None:
        """It has got further than before the last crash."""

    @abstractmethod
    def acting(self, key: str) -> None:
        """A tool above tier 0 is about to run."""
