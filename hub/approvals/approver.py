"""Ask the owner before a tier-2 call or for an extension, and remember which calls have started."""

import asyncio
import contextlib
import json
from functools import partial

from hub.approvals.asking import AskingTurn
from hub.approvals.questions import Asker, Questions, Subject
from hub.approvals.rules import Rules
from hub.approvals.wording import format_request, printable
from hub.channel import Address
from hub.journal import Journal, retry_on_storage_error
from hub.journal import approvals as table
from tau_core.agent.gate import ApprovalRequest, Covered, Verdict
from tau_core.codec import well_formed
from tau_core.concurrency import uninterrupted
from tau_core.errors import StorageError, TauError
from tau_core.language import _
from tau_core.secrets import scrub
from tau_core.turn import Turn

MAX_QUESTION_CHARS = 20_000


class Approvals:
    """The gate's approver."""

    keeps_deadline = True  # which runs only once a call is first in line

    def __init__(self, journal: Journal, questions: Questions, rules: Rules) -> None:
        self._journal = journal
        self._questions = questions
        self._rules = rules
        self._asking: list[Turn] = []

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
        is_confirming = any(not found.tool for found in self._questions.open_in(turn.root.id))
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
        asker = self._questions.asker_in(conversation, address)
        ask = partial(self._confirm, subject, printable(text), asker)
        try:
            return await retry_on_storage_error(ask) is Verdict.APPROVED
        except asyncio.CancelledError:
            with contextlib.suppress(StorageError):
                await uninterrupted(self._questions.retract(turn_id, subject.call))
            raise

    async def _decide(self, request: ApprovalRequest, turn: AskingTurn) -> Verdict:
        async def owner_wrote(seen: int) -> bool:
            return turn.has_new_owner_text(seen)

        questions = self._questions
        subject, caller, seen = _subject_of(request), turn.caller, None
        may_answer = caller.may("approve")
        asker = Asker(caller.conversation, turn.address, may_answer, owner_wrote, caller.unattended)
        async with contextlib.AsyncExitStack() as waiting:
            if not (approval := await questions.find(subject)):
                seen = await self._journal.read(table.last_message)
                await questions.retract(
                    turn.id, subject.call, _("Withdrawn: the call has changed.")
                )
                if await self._rules.allow(request):
                    return Verdict.APPROVED
                newest_rule = self._rules.newest
                await waiting.enter_async_context(questions.in_line(subject))
                if await owner_wrote(seen):
                    return Verdict.WITHDRAWN
                if request.is_covered:
                    raise Covered
                if self._rules.newest != newest_rule and await self._rules.allow(request):
                    return Verdict.APPROVED
                approval = await questions.ask(subject, format_request(request, turn), asker)
            if approval.id in questions.pending:
                await turn.made_progress()
            verdict = Verdict((await questions.wait(approval, asker, seen)).state)
            if verdict is Verdict.APPROVED:
                await request.cover()  # before the next in line looks
            return verdict

    async def _confirm(self, subject: Subject, text: str, asker: Asker) -> Verdict:
        questions = self._questions
        if approval := await questions.find(subject):
            return Verdict((await questions.wait(approval, asker)).state)
        seen = await self._journal.read(table.last_message)
        async with questions.in_line(subject):
            if asker.owner_wrote and await asker.owner_wrote(seen):
                return Verdict.WITHDRAWN
            approval = await questions.find(subject) or await questions.ask(subject, text, asker)
            return Verdict((await questions.wait(approval, asker, seen)).state)


class CallLedger:
    """Remembers, across a crash, which calls have started."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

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


def _subject_of(request: ApprovalRequest) -> Subject:
    arguments = json.dumps(request.arguments, sort_keys=True)
    return Subject(request.context.turn.root.id, request.context.key, request.tool, arguments)
