"""Where the hub lets extensions in. Until one is loaded, these do nothing."""

from typing import TYPE_CHECKING

from hub.journal.inbox import Accepted
from tau_core.messages import AssistantMessage

if TYPE_CHECKING:
    from hub.conversations.conversation import Conversation
    from hub.conversations.turn import HubTurn


class TurnHooks:
    async def on_input(self, turn: "HubTurn", item: Accepted, text: str) -> str | None:
        """The text that the model gets for ``item``, or ``None`` if it has been dealt with."""
        return text

    def checks_input(self, item: Accepted) -> bool:
        """Whether ``on_input`` may change ``item``."""
        return False

    async def before_turn(self, turn: "HubTurn") -> None:
        """May set the turn's ``sections`` and ``remark``."""

    async def after_step(self, turn: "HubTurn", reply: AssistantMessage) -> None:
        """``reply`` is stored, and so are the results of its calls."""

    async def after_turn(self, turn: "HubTurn") -> None:
        """The model has answered all the turn's input."""

    async def before_move(
        self, conversation: "Conversation", item: Accepted, reason: str, target: str
    ) -> None:
        """Raise ``TauError`` to keep the conversation where it is."""

    async def leave_session(self, conversation: "Conversation", item: Accepted, why: str) -> None:
        """The conversation is about to go on in another session."""

    async def enter_session(self, conversation: "Conversation", item: Accepted, why: str) -> None:
        """It has."""
