"""Ask the owner before a tier-2 call or for an extension, and remember which calls have started."""

import asyncio
import contextlib
import json
from functools import partial

from hub.approvals.asking import AskingTurn
from hub.approvals.grants import Grants, lasting_scope
from hub.approvals.questions import Asker, Questions, Subject
from hub.approvals.wording import format_request, printable
from hub.channel import ALWAYS, ONCE, REQUEST, Address
from hub.journal import Journal, retry_on_storage_error
from hub.journal import approvals as table
from hub.journal import grants as grants_table
from hub.journal.approvals import Approval
from tau_core.agent.gate import ApprovalRequest, Granted, Verdict
from tau_core.codec import well_formed
from tau_core.concurrency import uninterrupted
from tau_core.errors import StorageError, TauError
from tau_core.grants import Grant
from tau_core.language import _
from tau_core.secrets import scrub
from tau_core.sessions.entries import new_id
from tau_core.turn import Turn

MAX_QUESTION_CHARS = 20_000
MIDWAY = ":midway:"  # between a running call's key and what it asks for


class Approvals:
    """The gate's approver."""

    keeps_deadline = True  # which runs only once a call is first in line

    def __init__(self, journal: Journal, questions: Questions, grants: Grants) -> None:
        self._journal = journal
        self._questions = questions
        self._grants = grants
        self._asking: list[Turn] = []

    async def approve(self, request: ApprovalRequest) -> Verdict:
        turn = request.context.turn.root
        assert isinstance(turn, AskingTurn)
        subject, on_fault = _subject_of(request), turn.session.on_fault
        waiting = [request.context.turn] if subject.turn else []
        self._asking += waiting
        try:
            decide = partial(self._decide, request, subject, turn)
            if subject.turn and on_fault:  # which a turn takes with it when it ends
                return await retry_on_storage_error(decide, on_fault)
            return await retry_on_storage_error(decide)
        except asyncio.CancelledError:
            if request.midway:  # no restart comes back to it
                with contextlib.suppress(StorageError):
                    await uninterrupted(self._questions.retract(subject.turn, subject.call))
            raise
        finally:
            for each in waiting:
                self._asking.remove(each)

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

    async def _decide(
        self, request: ApprovalRequest, subject: Subject, turn: AskingTurn
    ) -> Verdict:
        async def owner_wrote(seen: int) -> bool:
            return bool(subject.turn) and turn.has_new_owner_text(seen)

        questions = self._questions
        caller, seen = turn.caller, None
        may_answer = caller.may("approve")
        asker = Asker(caller.conversation, turn.address, may_answer, owner_wrote, caller.unattended)
        async with contextlib.AsyncExitStack() as waiting:
            if not (approval := await questions.find(subject)):
                seen = await self._journal.read(table.last_message)
                await questions.retract(
                    subject.turn, subject.call, _("Withdrawn: the call has changed.")
                )
                await waiting.enter_async_context(questions.in_line(subject))
                if await owner_wrote(seen):
                    return Verdict.WITHDRAWN
                await self._recover_grant(request)
                if await request.is_granted():
                    raise Granted
                approval = await self._ask(request, subject, turn, asker)
            if subject.turn and approval.id in questions.pending:
                await turn.made_progress()
            approval = await questions.wait(approval, asker, seen)
            if (verdict := Verdict(approval.state)) is Verdict.APPROVED:
                await request.accept(approval.scope == REQUEST)  # before the next in line looks
            return verdict

    async def _recover_grant(self, request: ApprovalRequest) -> None:
        """A call that asked midway is not resumed after a crash, so only its answer may be left."""
        if request.midway and not request.context.is_job:
            turn, ending = request.context.turn.root.id, f"{MIDWAY}{request.midway.subject}"
            if await self._journal.read(grants_table.was_given_for_request, turn, ending):
                await request.accept(for_request=True)

    async def _ask(
        self, request: ApprovalRequest, subject: Subject, turn: AskingTurn, asker: Asker
    ) -> Approval:
        name, lasting = new_id(), lasting_scope(turn.caller)
        scopes = await self._scopes_for(request)
        if ALWAYS in scopes:
            offered = [Grant(lasting, each) for each in request.subjects]
            await self._journal.write(grants_table.offer, name, offered)
        text = format_request(request, turn, scopes)
        return await self._questions.ask(subject, text, asker, name, scopes)

    async def _scopes_for(self, request: ApprovalRequest) -> list[str]:
        subjects, caller, scopes = request.subjects, request.context.caller, [ONCE]
        objections = [await self._grants.objection_to(each, caller.folder) for each in subjects]
        if not subjects or any(objections):
            return scopes
        if not (request.context.is_job or all(each.for_request for each in request.reasons)):
            scopes.append(REQUEST)
        can_last = all(subject.kind != "links" for subject in subjects)
        if can_last and await self._grants.has_room(lasting_scope(caller), subjects):
            scopes.append(ALWAYS)
        return scopes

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

    async def was_asked(self, request: ApprovalRequest) -> bool:
        return await self._journal.read(table.for_call, *_subject_of(request)) is not None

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
    context = request.context
    turn = "" if context.is_job else context.turn.root.id  # whose end would withdraw the question
    call = context.key + (f"{MIDWAY}{request.midway.subject}" if request.midway else "")
    return Subject(turn, call, request.tool, arguments)
