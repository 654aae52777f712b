"""Hand each event to everyone who listens."""

from collections.abc import Callable

from hub.events import Event, Listener
from tau_core.logs import get_logger

log = get_logger(__name__)


class EventBus:
    def __init__(self) -> None:
        self.open_windows: list[str] = []  # of clients that follow the event stream
        self.followed: list[str] = []  # conversations with a client that follows only them
        # The windows, or else conversations, whose clients put approvals to the owner.
        self.asking: list[tuple[str, str]] = []
        self._listeners: list[Listener] = []

    def is_asking(self, window: str, conversation: str) -> bool:
        return (window, "") in self.asking or ("", conversation) in self.asking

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
