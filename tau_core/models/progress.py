"""What is known of a call's cost while it runs, and so also when it is cut short."""

import time
from collections.abc import Callable
from typing import Literal, NamedTuple

from tau_core.messages import Usage
from tau_core.sessions.context import BYTES_PER_TOKEN

THOUGHT_TOKENS_PER_S = 50  # hosted models bill all their thinking, and show a summary at most

Kind = Literal["text", "thinking", "tool_call"]


class Upstream(NamedTuple):
    """The model that a gateway has passed a call on to. Either part may be unknown."""

    model_id: str = ""
    url: str = ""


class Progress:
    def __init__(self, on_change: Callable[[], None] = lambda: None) -> None:
        self.usage = Usage()  # as the server has reported it so far
        self.usd: float | None = None  # likewise
        self.upstream: Upstream | None = None  # if the answer shows that someone charges for it
        self._on_change = on_change
        self._bytes = self._pieces = 0
        self._pieces_at_stop: int | None = None
        self._thought_s = 0.0
        self._thinking_since: float | None = None

    @property
    def is_complete(self) -> bool:
        """The model has stopped and sent nothing since, so hanging up would save nothing."""
        return self._pieces == self._pieces_at_stop

    def add(self, kind: Kind, piece: str = "") -> None:
        """Without a ``piece``, a block of that kind has begun."""
        self._bytes += len(piece.encode(errors="replace"))
        self._pieces += bool(piece)
        self._thought_s = self._seconds_of_thought()
        self._thinking_since = time.monotonic() if kind == "thinking" else None
        self._on_change()

    def report(self, usage: Usage, is_complete: bool) -> None:
        if is_complete and self._pieces_at_stop is None:
            self._pieces_at_stop = self._pieces
        self.usage = usage
        self._on_change()

    def output_tokens(self, limit: int) -> int:
        """What was not sent is taken to have kept to the request's ``limit``."""
        unseen = min(limit, int(self._seconds_of_thought() * THOUGHT_TOKENS_PER_S))
        return max(self.usage.output, self._bytes // BYTES_PER_TOKEN, self._pieces, unseen)

    def _seconds_of_thought(self) -> float:
        since = self._thinking_since
        return self._thought_s + (0 if since is None else time.monotonic() - since)
