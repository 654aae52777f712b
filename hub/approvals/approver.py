"""Ask the owner before a tier-2 call or for an extension, and remember which calls have started."""

import asyncio
import contextlib
import json
from functools import partial

from hub.approvals.asking import AskingTurn
from hub.approvals.questions import Asker, Questions, Subject
from hub.approvals.rules import Rules
from hub.approvals.wording import format_request
from hub.channel import GUESTS, Address, command_in
from hub.delivery.outbox import Outbox
from hub.events.bus import EventBus
from hub.journal import Journal, inbox, retry_on_storage_error
from hub.journal import approvals as table
from tau_core.agent.gate import ApprovalRequest, Covered, Verdict
from tau_core.agent.turn import Turn
from tau_core.codec import well_formed
from tau_core.concurrency import uninterrupted
from tau_core.errors import StorageError, TauError
from tau_core.language import _
from tau_core.secrets import scrub

MAX_QUESTION_CHARS = 20_000
SEARCHED_FOR_TEXT = 20


class Approvals(Questions):
    """The gate's approver and ledger."""

    keeps_deadline = True  # which runs only once a call is first in line

    def __init__(
        self, journal: Journal, outbox: Outbox, events: EventBus, rules: Rules, timeout_s: float
    ) -> None:
        super().__init__(journal, outbox, events, timeout_s)
        self._rules = rules
        self._asking: list[Turn] = []
        self._expiry_tasks: list[asyncio.Task[Verdict]] = []

    async def recover(self) -> None:
        await super().recover()
        for approval in self.open_in(""):  # no turn ends these, and their askers may not be back
            wait = partial(self._await_verdict, approval, self._asker_in(approval.conversation))
            self._expiry_tasks.append(asyncio.create_task(retry_on_storage_error(wait)))

    async def approve(self, request: ApprovalRequest) -> Verdict:
        turn = request.context.turn.root
        assert isinstance(turn, AskingTurn)
        assert turn.session.on_fault
        self._asking.append(request.context.turn)
        try:
            return await retry_on_storage_error(
                lambda: self._decide(request, turn), turn.session.on_fault
            )
        finally:
            self._asking.remove(request.context.turn)

    def holds_up(self, turn: Turn) -> bool:
        """Whether ``turn`` waits for the owner. A confirmation may be about any open call."""
        is_confirming = any(not found.tool for found in self.open_in(turn.root.id))
        return turn in self._asking or (is_confirming and bool(turn.session.open_calls()))

    async def confirm(
        self, key: str, text: str, conversation: str, turn_id: str, address: Address | None
    ) -> bool:
        """Whether the owner says yes. The same key, text and turn give the same answer again."""
        text = scrub(well_formed(text)).replace("\r\n", "\n").strip()
        if not 0 < len(text) <= MAX_QUESTION_CHARS:
            raise TauError(f"A question has 1 to {MAX_QUESTION_CHARS:,} characters.")
        # No tool is without a name, so a yes can never count for a call.
        subject = Subject(turn_id, f"confirm:{key}", "", json.dumps({"question": text}))
        ask = partial(self._confirm, subject, text, self._asker_in(conversation, address))
        try:
            return await retry_on_storage_error(ask) is Verdict.APPROVED
        except asyncio.CancelledError:
            with contextlib.suppress(StorageError):
                await uninterrupted(self._abandon(turn_id, subject.call))
            raise

    async def was_started(self, key: str) -> bool:
        return await self._journal.read(table.was_started, key)

    async def is_complete_since(self, at: float) -> bool:
        return await self._journal.read(table.is_complete_since, at)

    async def record_start(self, request: ApprovalRequest) -> None:
        turn = request.context.turn
        if isinstance(turn.root, AskingTurn):
            turn.root.acting(request.context.key)
        if turn.parent and (open_calls := turn.root.session.open_calls()):
            delegating, _call = open_calls[0]
            await self._journal.write(table.start_run_under, turn.root.id, delegating)
        await self._journal.write(table.start_run, *_subject_of(request))

    async def _decide(self, request: ApprovalRequest, turn: AskingTurn) -> Verdict:
        async def owner_wrote(seen: int) -> bool:
            return turn.has_new_owner_text(seen)

        subject, caller, seen = _subject_of(request), turn.caller, None
        asker = Asker(
            caller.conversation, turn.address, caller.may("approve"), owner_wrote, caller.unattended
        )
        async with contextlib.AsyncExitStack() as waiting:
            if not (approval := await self._find(subject)):
                seen = await self._journal.read(table.last_message)
                await self._retract(turn.id, subject.call, _("Withdrawn: the call has changed."))
                if await self._rules.allow(request):
                    return Verdict.APPROVED
                newest_rule = self._rules.newest
                await waiting.enter_async_context(self._in_line(subject))
                if await owner_wrote(seen):
                    return Verdict.WITHDRAWN
                if request.is_covered:
                    raise Covered
                if self._rules.newest != newest_rule and await self._rules.allow(request):
                    return Verdict.APPROVED
                approval = await self._ask(subject, format_request(request, turn), asker)
            if approval.id in self.pending:
                await turn.made_progress()
            verdict = await self._await_verdict(approval, asker, seen)
            if verdict is Verdict.APPROVED:
                await request.cover()  # before the next in line looks
            return verdict

    async def _confirm(self, subject: Subject, text: str, asker: Asker) -> Verdict:
        if approval := await self._find(subject):
            return await self._await_verdict(approval, asker)
        seen = await self._journal.read(table.last_message)
        async with self._in_line(subject):
            if await asker.owner_wrote(seen):
                return Verdict.WITHDRAWN
            approval = await self._find(subject) or await self._ask(subject, text, asker)
            return await self._await_verdict(approval, asker, seen)

    def _asker_in(self, conversation: str, window: Address | None = None) -> Asker:
        async def owner_wrote(seen: int) -> bool:
            recent = await self._journal.read(inbox.newest, SEARCHED_FOR_TEXT, conversation)
            new = (item.message for item in recent if item.seq > seen)
            texts = (said for said in new if said.kind == "message" and not command_in(said))
            return any(said.sender.may("approve") and not said.extension for said in texts)

        return Asker(conversation, window, not conversation.startswith(GUESTS), owner_wrote)


def _subject_of(request: ApprovalRequest) -> Subject:
    arguments = json.dumps(request.arguments, sort_keys=True)
    return Subject(request.context.turn.root.id, request.context.key, request.tool, arguments)
