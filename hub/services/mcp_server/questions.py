"""Programs' questions to the owner. None outlives its request, and none is an approval."""

import asyncio
import contextlib
import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field

from hub.channel import Address, Json, Outcome, Question, Reply
from hub.delivery.courier import question_key
from hub.handle import HubHandle
from hub.programs import Program
from hub.slash import Invocation
from hub.wording.plain import plain
from tau_core.concurrency import uninterrupted
from tau_core.errors import DamagedRecordError, StorageError, TauError
from tau_core.language import _
from tau_core.secrets import scrub
from tau_core.text import clip

MAX_OPEN = 10  # for each program
BUTTON_CHARS = 40
SHOWN_ANSWER_CHARS = 200

_ANSWER = re.compile(r"(?:(q[0-9a-f]{6})(?:\s+|$))?(.*)", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True)
class _Open:
    program: str
    options: Sequence[str]
    shown: Question
    answer: asyncio.Future[str | None] = field(default_factory=asyncio.Future)  # None: declined
    asked_at: float = field(default_factory=time.time)

    def meaning_of(self, typed: str) -> str | None:
        """An option by its words or its number, else the owner's own words."""
        by_number: dict[str, str | None] = {str(n): o for n, o in enumerate(self.options, 1)}
        buttons = {f"#{n}": option for n, option in enumerate([*self.options, None], 1)}
        by_words = {option.casefold(): option for option in self.options}
        meanings = by_number | by_words | buttons
        if self.options and re.fullmatch(r"#?\d+", typed) and typed not in meanings:
            raise TauError(_("Choose from 1 to {count}.", count=len(self.options)))
        return meanings.get(typed.casefold(), typed)


class Questions:
    def __init__(self, hub: HubHandle) -> None:
        self._hub = hub
        self._open: dict[str, _Open] = {}
        self._is_stopping = False
        hub.on_withdrawal(self._note_stop)

    def listed(self) -> list[Json]:
        shown = {name: asked.shown for name, asked in self._open.items() if not asked.answer.done()}
        return [{"id": name, "text": q.text, "choices": q.choices} for name, q in shown.items()]

    async def ask(self, program: Program, text: str, options: Sequence[str], wait_s: float) -> str:
        if sum(asked.program == program.name for asked in self._open.values()) >= MAX_OPEN:
            raise TauError(f"{MAX_OPEN} of your questions are open already.")
        self._hub.notifier.count(program)
        name = f"q{secrets.token_hex(3)}"
        asked = self._open[name] = _Open(
            program.name, options, _format(name, program, text, options)
        )
        phone, ending = None, _("Withdrawn: the program no longer waits.")
        try:
            phone = await self._hub.phone()
            await uninterrupted(self._post(asked.shown, phone))
            await asyncio.wait([asked.answer], timeout=wait_s)
            if not asked.answer.done():
                ending = _("Expired without an answer.")
                raise TauError(f"The owner did not answer within {wait_s:g} s.")
            ending = _told(answer := asked.answer.result())
            if answer is None:
                raise TauError("The owner declined to answer.")
            return scrub(answer)
        finally:
            del self._open[name]
            if not self._is_stopping:  # else the next hub does it
                self._hub.spawn(self._close(asked.shown, phone, ending))

    async def obey(self, call: Invocation) -> str:
        """``/answer [ID] ANSWER``. A replay cannot answer a question that was asked later."""
        if call.item.message.sender.role != "owner":  # even if the command was granted
            raise TauError(_("Only the owner can answer this."))
        waiting = {
            name: asked
            for name, asked in self._open.items()
            if not asked.answer.done() and asked.asked_at <= call.item.received_at
        }
        parts = _ANSWER.fullmatch(call.argument)
        assert parts
        if name := (parts[1] or "").lower():
            if name not in waiting:
                raise TauError(_("That question is no longer open."))
            waiting = {name: waiting[name]}
        if len(waiting) != 1 or not parts[2]:
            listed = "\n\n".join(asked.shown.text for asked in waiting.values())
            return listed or _("No program is waiting for an answer.")
        [asked] = waiting.values()
        asked.answer.set_result(asked.meaning_of(parts[2]))
        return _("Passed on to {program}.", program=asked.program)

    async def close_leftovers(self) -> None:
        """The requests that waited for these ended with the last hub."""
        ending = _("Withdrawn: tau restarted. The program has to ask again.")
        for name in await self._hub.state.keys():
            try:
                text, place = await self._hub.state.get(name)
                await self._close(Question(name, text, ("",)), place and Address(*place), ending)
            except (DamagedRecordError, TypeError, ValueError):
                await self._hub.state.delete(name)

    def _note_stop(self) -> None:
        self._is_stopping = True

    async def _post(self, question: Question, phone: Address | None) -> None:
        name = question.approval
        await self._hub.state.set(name, [question.text, phone and astuple(phone)])
        if phone:
            await self._hub.post(question_key(name, phone), phone, question)
        await self._hub.show(f"mcp:asked:{name}", Reply(question.text))

    async def _close(self, question: Question, phone: Address | None, ending: str) -> None:
        name = question.approval
        with contextlib.suppress(StorageError):  # the record stays, for the next start
            if phone:
                await self._hub.post(f"mcp:outcome:{name}", phone, Outcome(question, ending))
            line = _("Question {id}: {ending}", id=name, ending=ending)
            await self._hub.show(f"mcp:ended:{name}", Reply(line))
            await self._hub.state.delete(name)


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


def _told(answer: str | None) -> str:
    if answer is None:
        return _("You gave no answer.")
    words = clip(" ".join(plain(scrub(answer)).split()), SHOWN_ANSWER_CHARS)
    return _("You answered: {answer}", answer=words)
