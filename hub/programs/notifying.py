"""A program's message to the owner's phone."""

import math
import time
from typing import TYPE_CHECKING

from hub.channel import MAIN, NO_WINDOW, Inbound, Reply, Sender
from hub.conversations.intake import TooLarge
from hub.programs import MAX_NOTICE_CHARS, Program
from tau_core.codec import well_formed
from tau_core.concurrency import uninterrupted
from tau_core.errors import TauError
from tau_core.language import _
from tau_core.secrets import scrub
from tau_core.sessions.entries import new_id
from tau_core.trace import Trace

if TYPE_CHECKING:
    from hub.core import Hub

BURST = 30
REFILL_S = 20
NOTED_CHARS = 2_000  # every later turn of the owner's pays for them


class NoPhone(TauError):
    pass


class TooOften(TauError):
    def __init__(self, wait_s: int) -> None:
        super().__init__(f"Too many messages to the owner. Try again in {wait_s} s.")
        self.wait_s = wait_s


class Notifier:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._rested_at: dict[str, float] = {}  # when each program has its whole burst again

    async def notify(self, program: Program, text: str, key: str = "") -> None:
        """Return once it is in the outbox. A repeated ``key`` sends nothing more."""
        if not (text := scrub(well_formed(text)).strip()):
            raise TauError("The message is empty.")
        if len(text) > MAX_NOTICE_CHARS:
            raise TooLarge(f"A notice can hold at most {MAX_NOTICE_CHARS:,} characters.")
        if self._hub.lock.record.temporary:
            raise NoPhone("Only a temporary hub runs, and it has no phone. Run `tau hub start`.")
        if (phone := await self._hub.phone()) is None:
            raise NoPhone("No phone is paired, so nothing was sent. Run `tau telegram pair`.")
        self.count(program)
        key = f"{program.name}:{well_formed(key) or new_id()}"
        shown = Reply(_("From {program}:\n{text}", program=program.name, text=text))
        note = Inbound(
            f"notified:{key}",
            MAIN,
            NO_WINDOW,
            Sender("owner", "owner"),  # or it could not join the owner's conversation
            _as_note(program, text),
            kind="note",
            trace=Trace(outside=True),
        )

        async def commit() -> None:
            await self._hub.outbox.post(f"notify:{key}", phone, shown)
            await self._hub.conversations.submit([note])

        await uninterrupted(commit())

    def count(self, program: Program) -> None:
        """Count one more message to the phone, or raise ``TooOften``."""
        now = time.monotonic()
        rested_at = max(now, self._rested_at.get(program.name, now)) + REFILL_S
        if (wait_s := rested_at - now - BURST * REFILL_S) > 0:
            raise TooOften(math.ceil(wait_s))
        self._rested_at[program.name] = rested_at


def _as_note(program: Program, text: str) -> str:
    """Every line is marked, so that none can pass for the owner's."""
    quoted = "".join(f"> {line}\n" for line in text.splitlines())
    lead = "These are its words" if len(quoted) <= NOTED_CHARS else "It begins"
    return f"The program '{program.name}' sent this to the owner. {lead}:\n{quoted[:NOTED_CHARS]}"
