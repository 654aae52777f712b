"""Yes-or-no questions to the owner: stored, put in every window, and settled once."""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakValueDictionary

from hub.approvals import posts
from hub.channel import Address, Sender
from hub.delivery.flood_waits import CLOCK_CHECK_S
from hub.delivery.outbox import Outbox
from hub.events import ApprovalAsked, ApprovalEnded, Event, MessageAccepted, ServiceChanged
from hub.events.bus import EventBus
from hub.journal import Journal
from hub.journal import approvals as table
from hub.journal.approvals import Approval
from hub.wording.reports import format_state
from tau_core.agent.gate import Verdict
from tau_core.concurrency import uninterrupted, wait_for_event
from tau_core.errors import NotFoundError, StorageError
from tau_core.language import _
from tau_core.sessions.entries import new_id

COME_BACK_WITHIN_S = 2  # for the asker of a question from before a restart


@dataclass(frozen=True)
class Answer:
    counted: bool
    state: str
    text: str


class Subject(NamedTuple):
    """What an answer counts for."""

    turn: str  # empty outside a turn
    call: str
    tool: str
    arguments: str  # JSON


@dataclass(frozen=True)
class Asker:
    conversation: str
    window: Address | None  # that its turn answers
    may_answer: bool  # whether that window is the owner's alone
    owner_wrote: Callable[[int], Awaitable[bool]]  # after that place in the inbox
    unattended: bool = False


class Questions:
    def __init__(
        self, journal: Journal, outbox: Outbox, events: EventBus, timeout_s: float
    ) -> None:
        self.pending: dict[str, Approval] = {}
        self._journal = journal
        self._outbox = outbox
        self._events = events
        self._timeout_s = timeout_s
        self._waiting: dict[asyncio.Event, str] = {}  # what wakes a waiter, and its question
        self._lines: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        events.subscribe(self._notice)

    async def recover(self) -> None:
        self.pending = {found.id: found for found in await self._journal.read(table.pending)}

    async def answer(self, approval_id: str, approve: bool, by: Sender, window: str) -> Answer:
        if not by.may("approve"):
            return Answer(False, "pending", _("Only the owner can answer this."))
        if approval := self.pending.get(approval_id):
            verdict = Verdict.APPROVED if approve else Verdict.DENIED
            text = f"{format_state(verdict.value).capitalize()} ({window})."
            if not approval.tool:
                said = _("You said yes") if approve else _("You said no")
                text = f"{said} ({window})."
            if time.time() >= approval.expires_at:
                await self._expire(approval)
            elif await self._settle(approval, verdict, text):
                return Answer(True, verdict.value, text)
        if known := await self._journal.read(table.by_id, approval_id):
            if known.state == "pending":  # the hub has yet to recover it
                raise StorageError(self._journal.fault or "The journal is not open yet.")
            text = _("Too late: it was already {state}.", state=format_state(known.state))
            return Answer(False, known.state, text)
        raise NotFoundError(_("There is no such approval."))

    def asked_before(self, at: float) -> list[Approval]:
        """What a command sent at that time can answer. Its replay must not answer a later one."""
        return [found for found in self.pending.values() if found.asked_at <= at]

    def open_in(self, turn: str) -> list[Approval]:
        return [found for found in self.pending.values() if found.turn == turn]

    async def withdraw(self, turn: str, text: str) -> None:
        for approval in self.open_in(turn):
            await self._settle(approval, Verdict.WITHDRAWN, text)

    async def _retract(self, turn: str, call: str, text: str) -> None:
        """Withdraw the question about ``call``. Should it come up again, it is asked anew."""
        for approval in self.open_in(turn):
            if approval.call == call:
                await self._settle(approval, Verdict.WITHDRAWN, text, forget=True)

    async def _abandon(self, turn: str, call: str) -> None:
        await self._retract(turn, call, _("Withdrawn: nothing waits."))

    async def _find(self, subject: Subject) -> Approval | None:
        return await self._journal.read(table.for_call, *subject)

    @contextlib.asynccontextmanager
    async def _in_line(self, subject: Subject) -> AsyncIterator[None]:
        """A turn has one question open at a time, and one from before a restart comes first."""
        turn = subject.turn
        async with self._lines.setdefault(turn or subject.call, asyncio.Lock()):
            while turn and self.open_in(turn):
                await asyncio.sleep(COME_BACK_WITHIN_S)
                for approval in self.open_in(turn):
                    if approval.id not in self._waiting.values():
                        await self._abandon(turn, approval.call)
            yield

    async def _ask(self, subject: Subject, text: str, asker: Asker) -> Approval:
        turn, call, tool, arguments = subject
        now = time.time()
        shown, until = _printable(text), now + self._timeout_s
        approval = Approval(
            new_id(), call, turn, asker.conversation, tool, arguments, shown, now, until
        )

        async def commit() -> None:
            questions = await self._journal.write(posts.ask, approval, self._windows(asker))
            self.pending[approval.id] = approval
            self._outbox.dispatch(questions)
            window = None if asker.unattended else asker.window
            self._events.publish(
                Event(
                    ApprovalAsked(approval.id, tool, json.loads(arguments), shown, until),
                    asker.conversation,
                    turn,
                    window,
                )
            )

        await uninterrupted(commit())
        return approval

    async def _await_verdict(
        self, approval: Approval, asker: Asker, seen: int | None = None
    ) -> Verdict:
        if seen is None:  # it was asked before a restart
            seen = await self._journal.read(table.last_message, approval.asked_at)
        # By both clocks: the wall's can be set back, and the steady one stops during sleep.
        deadline = time.monotonic() + self._timeout_s
        news = asyncio.Event()
        self._waiting[news] = approval.id
        asked_in: list[Address] = []
        try:
            while approval.id in self.pending:
                news.clear()
                left_s = min(approval.expires_at - time.time(), deadline - time.monotonic())
                if await asker.owner_wrote(seen):
                    text = _("Withdrawn: you wrote again.")
                    await self._settle(approval, Verdict.WITHDRAWN, text)
                elif asked_in != (windows := self._windows(asker)):
                    await uninterrupted(self._ask_in(approval, windows))
                    asked_in = windows
                elif left_s > 0:
                    await wait_for_event(news, min(left_s, CLOCK_CHECK_S))
                else:
                    await self._expire(approval)
        finally:
            del self._waiting[news]
        settled = await self._journal.read(table.by_id, approval.id)
        return Verdict(settled.state if settled else "denied")

    def _windows(self, asker: Asker) -> list[Address]:
        """The owner is asked where they wrote, and on each other channel that reaches them."""
        windows = {address.channel: address for address in self._outbox.owner_addresses()}
        if asker.may_answer and asker.window and not asker.window.is_live:
            windows[asker.window.channel] = asker.window
        return list(windows.values())

    def _notice(self, event: Event) -> None:
        """New text withdraws a question. A channel that starts late gets the open ones too."""
        if isinstance(event.body, MessageAccepted | ServiceChanged | ApprovalEnded):
            for news in self._waiting:
                news.set()

    async def _ask_in(self, approval: Approval, windows: Sequence[Address]) -> None:
        self._outbox.dispatch(await self._journal.write(posts.ask_in, approval, windows))

    async def _expire(self, approval: Approval) -> None:
        not_run = _("Expired without an answer; it was not run.")
        text = not_run if approval.tool else _("Expired without an answer, which counts as no.")
        await self._settle(approval, Verdict.EXPIRED, text)

    async def _settle(
        self, approval: Approval, verdict: Verdict, text: str, forget: bool = False
    ) -> bool:
        """Whether this was the first answer."""

        async def commit() -> bool:
            outcomes = await self._journal.write(posts.settle, approval, verdict, text, forget)
            self.pending.pop(approval.id, None)
            if outcomes is None:
                return False
            self._outbox.dispatch(outcomes)
            ending = ApprovalEnded(approval.id, verdict.value, text)
            self._events.publish(Event(ending, approval.conversation, approval.turn))
            return True

        return await uninterrupted(commit())


def _printable(text: str) -> str:
    return "".join(
        char if char.isprintable() or char == "\n" else f"⟨U+{ord(char):04X}⟩" for char in text
    )
