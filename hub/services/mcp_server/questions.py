"""Programs' questions to the owner. None outlives its request, and none is an approval."""

import contextlib
import json
import re
import secrets
from collections.abc import Sequence
from functools import partial

from hub.approvals.questions import Asker, Subject, restarted
from hub.channel import MAIN, Address, Json, Outcome, Question
from hub.handle import HubHandle
from hub.journal import retry_on_storage_error
from hub.journal.approvals import Approval
from hub.programs import Program
from hub.slash import Invocation
from hub.wording.plain import plain
from tau_core.agent.gate import Verdict
from tau_core.errors import DamagedRecordError, TauError
from tau_core.language import _
from tau_core.secrets import scrub
from tau_core.text import clip

MAX_OPEN = 10  # for each program
BUTTON_CHARS = 40
SHOWN_ANSWER_CHARS = 200

_ANSWER = re.compile(r"(?:(q[0-9a-f]{6})(?:\s+|$))?(.*)", re.DOTALL | re.IGNORECASE)


class ProgramQuestions:
    def __init__(self, hub: HubHandle) -> None:
        self._hub = hub
        self._questions = hub.questions
        self._asked: dict[str, tuple[str, Sequence[str]]] = {}  # each one's program and options
        self._is_stopping = False
        hub.on_withdrawal(self._note_stop)

    def listed(self) -> list[Json]:
        shown = self._questions.with_choices.values()
        return [{"id": q.id, "text": q.text, "choices": q.choices} for q in shown]

    async def ask(self, program: Program, text: str, options: Sequence[str], wait_s: float) -> str:
        while await self._questions.by_id(name := f"q{secrets.token_hex(3)}"):
            pass  # an id that is short enough to type can come up again
        if sum(asker == program.name for asker, _options in self._asked.values()) >= MAX_OPEN:
            raise TauError(f"{MAX_OPEN} of your questions are open already.")
        self._hub.notifier.count(program)
        shown, asker = _format(name, program, text, options), Asker(MAIN, timeout_s=wait_s)
        subject = Subject("", name, "", json.dumps({"choices": shown.choices}))
        self._asked[name] = (program.name, options)
        try:
            question = await self._questions.ask(subject, shown.text, asker, name)
            question = await self._questions.wait(question, asker)
        finally:
            del self._asked[name]
            left = self._questions.with_choices.get(name)
            if left and not self._is_stopping:  # else the next hub does it
                self._hub.spawn(retry_on_storage_error(partial(self._withdraw, left)))
        if question.state == Verdict.EXPIRED.value:
            raise TauError(f"The owner did not answer within {wait_s:g} s.")
        if not question.answer:
            raise TauError("The owner declined to answer.")
        return question.answer

    async def answer(self, call: Invocation) -> str:
        """``/answer [ID] ANSWER``. A replay cannot answer a question that was asked later."""
        parts = _ANSWER.fullmatch(call.argument)
        assert parts
        name, typed = (parts[1] or "").lower(), parts[2]
        waiting = [
            q
            for q in self._questions.with_choices.values()
            if q.id in self._asked and q.asked_at <= call.item.received_at and name in ("", q.id)
        ]
        if len(waiting) == 1 and typed:
            program, options = self._asked[waiting[0].id]
            answer = scrub(_meaning_of(typed, options))
            verdict = Verdict.APPROVED if answer else Verdict.DENIED
            if await self._questions.settle(waiting[0], verdict, _told(answer), answer=answer):
                return _("Passed on to {program}.", program=program)
        elif waiting or not name:
            return "\n\n".join(q.text for q in waiting) or _("No program is waiting for an answer.")
        raise TauError(_("That question is no longer open."))

    async def close_old_questions(self) -> None:
        """tau 0.2.0 kept its open questions in the service's state."""
        for name in await self._hub.state.keys():
            with contextlib.suppress(DamagedRecordError, TypeError, ValueError):
                text, place = await self._hub.state.get(name)
                if place:
                    outcome = Outcome(Question(name, text, ("",)), restarted())
                    await self._hub.post(f"mcp:outcome:{name}", Address(*place), outcome)
            await self._hub.state.delete(name)

    async def _withdraw(self, question: Approval) -> None:
        ending = _("Withdrawn: the program no longer waits.")
        await self._questions.settle(question, Verdict.WITHDRAWN, ending)

    def _note_stop(self) -> None:
        self._is_stopping = True


def _meaning_of(typed: str, options: Sequence[str]) -> str:
    """An option by its words or its number, else the owner's own words. Empty for no answer."""
    by_number = {str(n): option for n, option in enumerate(options, 1)}
    buttons = {f"#{n}": option for n, option in enumerate([*options, ""], 1)}
    meanings = by_number | {option.casefold(): option for option in options} | buttons
    if options and re.fullmatch(r"#?\d+", typed) and typed not in meanings:
        raise TauError(_("Choose from 1 to {count}.", count=len(options)))
    return meanings.get(typed.casefold(), typed)


def _format(name: str, program: Program, text: str, options: Sequence[str]) -> Question:
    """Every line of the program's words is marked, so that none can pass for one of tau's."""
    numbered = [f"{n}. {' '.join(plain(scrub(o)).split())}" for n, o in enumerate(options, 1)]
    lines = [
        _("The program {program} asks. Your answer approves nothing in tau.", program=program.name),
        *(f"> {line}" for line in [*plain(scrub(text)).splitlines(), *numbered]),
        _("/answer {id} followed by a number or your own words", id=name),
    ]
    buttons = (clip(label, BUTTON_CHARS) for label in numbered)
    return Question(name, "\n".join(lines), (*buttons, _("No answer")))


def _told(answer: str) -> str:
    if not answer:
        return _("You gave no answer.")
    words = clip(" ".join(plain(answer).split()), SHOWN_ANSWER_CHARS)
    return _("You answered: {answer}", answer=words)
