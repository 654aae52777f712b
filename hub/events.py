"""Live events, for every window. They are not stored: the journal and the session are."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from hub.channel import Address
from tau_core.agent.turn import AgentEventType
from tau_core.logs import get_logger
from tau_core.messages import Json

log = get_logger(__name__)

# The fields of each type are listed in docs/control-api.md.
HubEventType = Literal[
    "message",
    "turn_start",
    "joined",
    "reply",
    "approval",
    "approval_end",
    "waiting",
    "done",
    "moved",
    "service",
    "commands",
]


@dataclass(frozen=True, slots=True)
class Event:
    type: HubEventType | AgentEventType
    data: Json = field(default_factory=dict)
    conversation: str = ""
    turn: str = ""  # the id of the message that began the turn
    address: Address | None = None  # the window that the turn answers

    def to_json(self) -> Json:
        head = {"type": self.type, "conversation": self.conversation, "turn": self.turn}
        if self.address:
            head |= {"channel": self.address.channel, "window": self.address.chat}
        return head | self.data


Listener = Callable[[Event], None]


class EventBus:
    def __init__(self) -> None:
        self.open_windows: list[str] = []  # of clients that follow the event stream
        self.followed: list[str] = []  # conversations with a client that follows only them
        self._listeners: list[Listener] = []

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Return the function that ends the subscription."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def publish(self, event: Event) -> None:
        for listener in tuple(self._listeners):
            try:
                listener(event)
            except Exception:
                log.exception("An event listener failed", listener=repr(listener))
