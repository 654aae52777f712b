"""How much of a service's flood limits is left for previews. Replies count, but never wait."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator

from hub.chat.platform import Limits

OVERALL_BURST_S = 0.25


class Pacer:
    def __init__(
        self,
        limits: Limits,
        is_private: Callable[[str], bool],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._limits = limits
        self._is_private = is_private
        self._clock = clock
        self._chat_free_at: dict[str, float] = {}
        self._actions_free_at: dict[str, float] = {}
        self._all_free_at = 0.0
        self._replying: Counter[str] = Counter()

    def allows(self, chat: str) -> bool:
        free_at = max(
            self._chat_free_at.get(chat, 0),
            # A draft may follow typing at once.
            self._actions_free_at.get(chat, 0) - self._limits.typing_gap_s,
            self._all_free_at - OVERALL_BURST_S,
        )
        return not self._replying[chat] and free_at <= self._clock()

    def count_action(self, chat: str) -> None:
        free_at = max(self._actions_free_at.get(chat, 0), self._clock())
        self._actions_free_at[chat] = free_at + self._limits.typing_gap_s
        self._count_call()

    def count_draft(self, chat: str) -> None:
        self._chat_free_at[chat] = self._clock() + self._limits.private_gap_s
        self.count_action(chat)

    def count_message(self, chat: str) -> None:
        gap_s = self._limits.private_gap_s if self._is_private(chat) else self._limits.group_gap_s
        self._chat_free_at[chat] = self._clock() + gap_s
        self._count_call()

    @contextlib.contextmanager
    def replying(self, chat: str) -> Iterator[None]:
        self._replying[chat] += 1
        try:
            yield
        finally:
            self._replying[chat] -= 1
            self.count_message(chat)

    def _count_call(self) -> None:
        self._all_free_at = max(self._all_free_at, self._clock()) + self._limits.overall_gap_s
