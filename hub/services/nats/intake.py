"""Take messages while there is room, and see each one through to its answer."""

import asyncio
import contextlib
from functools import partial
from typing import TypeVar

from nats.aio.msg import Msg
from pydantic import BaseModel, Field, ValidationError

from hub.handle import HubHandle
from hub.journal import retry_on_storage_error
from hub.programs import Program
from hub.programs.turns import Result, TooManyOpen
from hub.programs.unnamed import unnamed_conversation
from hub.services.nats import NAME
from hub.services.nats.answers import Answers
from hub.services.nats.settings import Settings
from hub.services.nats.streams import ANSWER_WITHIN_S, Claims, Consumer
from hub.services.nats.wire import Request, Ticket, read_request, ticket_for
from tau_core.errors import DamagedRecordError, NotFoundError, StorageError, TauError
from tau_core.logs import get_logger
from tau_core.secrets import scrub
from tau_core.sessions.entries import new_id

HELD = "held:"

RecordT = TypeVar("RecordT", bound=BaseModel)

log = get_logger(__name__)


class _Held(BaseModel):
    """A message that is on this hub's disk, and that another hub may hold as well."""

    ticket: Ticket
    request: Request
    mark: str = Field(default_factory=new_id)

    @property
    def name(self) -> str:
        return HELD + self.ticket.key


class Intake:
    """A message is held, then claimed, then run. So whoever loses a claim knows that the winner
    has the message on disk, and after a kill each step can be done again.

    The service's state maps each open turn to its ticket, until the outbox has the answer.
    """

    def __init__(self, hub: HubHandle, settings: Settings, answers: Answers) -> None:
        self._hub = hub
        self._answers = answers
        self._program = Program(settings.workspace)
        self._max_open = settings.max_open_turns
        self._open: set[str] = set()
        self._one_ended = asyncio.Event()

    async def recover(self) -> None:
        for turn in await self._hub.state.keys():
            if not turn.startswith(HELD) and (ticket := await self._stored(turn, Ticket)):
                self._follow(turn, ticket)

    async def settle_held(self, claims: Claims) -> None:
        """What a kill or a lost connection left undecided."""
        for name in await self._hub.state.keys(HELD):
            if held := await self._stored(name, _Held):
                await self._settle(held, claims)

    async def pull(self, consumer: Consumer, claims: Claims) -> None:
        while len(self._open) >= self._max_open:
            self._one_ended.clear()
            await self._one_ended.wait()
        if (message := await consumer.next()) is None:
            return
        try:
            held = await self._hold(message)
        except StorageError:
            await message.nak()
            raise
        if held:
            await self._settle(held, claims)
        await (message.ack_sync(ANSWER_WITHIN_S) if held else message.term())

    async def _hold(self, message: Msg) -> _Held | None:
        """Store it, or else its refusal."""
        ticket = ticket_for(_key_of(message), message.data)
        try:
            request = read_request(message.data)
        except TauError as error:
            await self._refuse(ticket, error)
            return None
        request.text, request.context = scrub(request.text), scrub(request.context)
        held = _Held(ticket=ticket, request=request)
        await self._hub.state.set(held.name, held.model_dump())
        return held

    async def _settle(self, held: _Held, claims: Claims) -> None:
        if await claims.win(held.ticket.key, held.mark):
            await self._start(held.ticket, held.request)
        await self._hub.state.delete(held.name)

    async def _start(self, ticket: Ticket, request: Request) -> None:
        try:
            turn = await self._hub.program_turns.start(
                NAME,
                self._program,
                request.text,
                key=ticket.key,
                conversation=request.conversation or unnamed_conversation(),
                context=request.context,
            )
        except (StorageError, TooManyOpen):
            raise
        except TauError as error:
            await self._refuse(ticket, error)
        else:
            await self._hub.state.set(turn.id, ticket.model_dump())
            self._follow(turn.id, ticket)

    async def _refuse(self, ticket: Ticket, error: TauError) -> None:
        log.warning("A NATS message was refused", key=ticket.key, reason=str(error))
        await self._answers.post(ticket, "refused", str(error))

    async def _stored(self, name: str, kind: type[RecordT]) -> RecordT | None:
        try:
            return kind.model_validate(await self._hub.state.get(name))
        except (DamagedRecordError, ValidationError):
            log.error("A NATS message gets no answer: its record is damaged", id=name)
            await self._hub.state.delete(name)
            return None

    def _follow(self, turn: str, ticket: Ticket) -> None:
        if turn not in self._open:
            self._open.add(turn)
            self._hub.spawn(retry_on_storage_error(partial(self._answer, turn, ticket)))

    async def _answer(self, turn: str, ticket: Ticket) -> None:
        result = Result("failed", "The hub no longer has a record of this message.", [])
        with contextlib.suppress(NotFoundError):
            result = await (await self._hub.program_turns.find(NAME, self._program, turn)).result()
        await self._answers.post(ticket, result.state, result.reason or result.text)
        await self._hub.state.delete(turn)
        self._open.remove(turn)
        self._one_ended.set()


def _key_of(message: Msg) -> str:
    """A stream that is made anew counts from 1 again, so the time of storing is part of it."""
    facts = message.metadata
    return f"{facts.stream}:{facts.sequence.stream}:{facts.timestamp.timestamp():.6f}"
