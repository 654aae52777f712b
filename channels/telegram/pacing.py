"""How much of Telegram's flood limits is left for previews. Replies count, but never wait."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator

PRIVATE_GAP_S = 1.0
GROUP_GAP_S = 3.5  # of 20 messages a minute, a few stay free for replies
ACTION_GAP_S = 0.85  # drafts and typing share 40 calls in 30 s for each chat
OVERALL_GAP_S = 1 / 20  # of 30 a second
OVERALL_BURST_S = 0.25


class Pacer:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._chat_free_at: dict[str, float] = {}
        self._actions_free_at: dict[str, float] = {}
        self._all_free_at = 0.0
        self._replying: Counter[str] = Counter()

    def allows(self, chat: str) -> bool:
        free_at = max(
            self._chat_free_at.get(chat, 0),
            self._actions_free_at.get(chat, 0) - ACTION_GAP_S,  # a draft may follow typing at once
            self._all_free_at - OVERALL_BURST_S,
        )
        return not self._replying[chat] and free_at <= self._clock()

    def count_action(self, chat: str) -> None:
        free_at = max(self._actions_free_at.get(chat, 0), self._clock())
        self._actions_free_at[chat] = free_at + ACTION_GAP_S
        self._count_call()

    def count_draft(self, chat: str) -> None:
        self._chat_free_at[chat] = self._clock() + PRIVATE_GAP_S
        self.count_action(chat)

    def count_message(self, chat: str) -> None:
        gap_s = GROUP_GAP_S if is_group(chat) else PRIVATE_GAP_S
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
        self._all_free_at = max(self._all_free_at, self._clock()) + OVERALL_GAP_S


def is_group(chat: str) -> bool:
    return chat.startswith("-")
