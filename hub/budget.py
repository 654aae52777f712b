"""The daily spending cap.

A paid call is booked at its likely cost before it is made, so that a crash cannot hide it, and
corrected afterwards. Meanwhile it holds its worst case, and others wait if theirs does not fit.
A reply is limited to what its call holds, and near the cap to what is left.
"""

import asyncio
import re
import resource
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from hub.holds import Hold, plan_hold
from hub.ledger import Ledger
from hub.slash import Invocation, SlashCommand
from hub.spending import Charge, Day, Tally
from hub.spending_report import dollars, summarise, tell_spending
from tau_core.config.schema import RoleConfig
from tau_core.errors import TauError
from tau_core.language import _
from tau_core.logs import get_logger
from tau_core.messages import AssistantMessage, Json, Usage
from tau_core.models.base import (
    ContextOverflow,
    Model,
    ModelError,
    ModelRequest,
    OnDelta,
    RequestRejected,
)
from tau_core.models.estimates import prompt_tokens, usage_of_reply
from tau_core.models.prices import CAUTIOUS, Tariff, tariff_of
from tau_core.sessions.context import BYTES_PER_TOKEN

if TYPE_CHECKING:
    from hub.core import Hub

MOST_CALLS_AT_ONCE = 256

_AMOUNT = re.compile(r"\$?\s*(\d{1,6}(?:\.\d{1,6})?|\.\d{1,6})\s*(?:\$|usd)?", re.IGNORECASE)

log = get_logger(__name__)


class CapReached(TauError):
    """Its text is the same all day, so that a task that keeps failing is reported once."""


class Budget:
    def __init__(self, hub: "Hub", clock: Callable[[], float] = time.time) -> None:
        self._config = hub.config
        self._clock = clock
        self.ledger = Ledger(hub.journal)
        self._holds: set[Hold] = set()
        self._short_spoken: set[str] = set()  # models whose own limit is below the cautious one
        self._line = asyncio.Lock()  # first come, first served
        self._room_made = asyncio.Event()
        self._places = asyncio.Semaphore(
            calls_at_once(resource.getrlimit(resource.RLIMIT_NOFILE)[0])
        )

    def commands(self) -> list[SlashCommand]:
        return [
            SlashCommand("usage", _("Show the tokens and money spent"), self._usage),
            SlashCommand(
                "budget", _("Show today's spending cap, or set it: /budget 10"), self._cap
            ),
        ]

    def summary(self) -> Json:
        return summarise(self.ledger.days, self._today().date, self._config.budget.daily_usd)

    async def recover(self) -> None:
        await self.ledger.load()

    async def close(self) -> None:
        await self.ledger.close()

    async def measure(
        self, role: RoleConfig, model: Model, request: ModelRequest, on_delta: OnDelta
    ) -> AssistantMessage:
        tariff = await tariff_of(role, self._config)
        async with self._places:
            if not tariff.is_free:
                return await self._paid_call(role, tariff, model, request, on_delta)
            reply = await model.complete(request, on_delta)
        day, charge = self._today(), _charge(tariff, request, reply)
        _tally(day, role, tariff).add(charge)
        self.ledger.save_soon(day, urgent=False)
        return replace(reply, usage=charge.usage, usd=charge.usd)

    async def _paid_call(
        self,
        role: RoleConfig,
        tariff: Tariff,
        model: Model,
        request: ModelRequest,
        on_delta: OnDelta,
    ) -> AssistantMessage:
        streamed_bytes = 0

        def watch(kind: Literal["text", "thinking"], text: str) -> None:
            nonlocal streamed_bytes
            streamed_bytes += len(text.encode(errors="replace"))
            on_delta(kind, text)

        hold = await self._reserve(role, tariff, request)
        charge: Charge | None = None
        try:
            await self.ledger.save(hold.day)
            try:
                reply = await self._ask(role, model, request, hold, watch)
            except BaseException as error:
                if streamed_bytes or not isinstance(error, ModelError) or error.billed:
                    likely = hold.likely.usage
                    cut = Usage(likely.input, max(likely.output, streamed_bytes // BYTES_PER_TOKEN))
                    charge = Charge(cut, tariff.cost(cut), estimated=True)
                raise
            charge = _charge(tariff, request, reply)
            if hold.limited_by == "cap" and reply.stop_reason == "length":
                reply = replace(reply, stop_reason="cap")
            return replace(reply, usage=charge.usage, usd=charge.usd)
        finally:
            self._settle(hold, role, charge)

    async def _ask(
        self, role: RoleConfig, model: Model, request: ModelRequest, hold: Hold, on_delta: OnDelta
    ) -> AssistantMessage:
        """A server that refuses the cautious limit has a lower one, which then does the job."""
        cautious = hold.limited_by == "caution"
        if hold.limited_by == "caller" or (cautious and role.label in self._short_spoken):
            return await model.complete(request, on_delta)
        try:
            return await model.complete(replace(request, max_output_tokens=hold.limit), on_delta)
        except RequestRejected as error:
            if not cautious or error.billed or "token" not in str(error).lower():
                raise
            reply = await model.complete(request, on_delta)
            if not isinstance(error, ContextOverflow):  # that depends on the prompt
                self._short_spoken.add(role.label)
            return reply

    async def _reserve(self, role: RoleConfig, tariff: Tariff, request: ModelRequest) -> Hold:
        prompt, asked = prompt_tokens(request), request.output_limit(role)
        async with self._line:
            while True:
                day = self._today()
                others = [other for other in self._holds if other.day is day]
                left = self._cap_of(day) - day.usd + sum(other.likely.usd for other in others)
                hold = plan_hold(day, role, tariff, prompt, asked, left)
                if left <= 0 or hold.likely.usd > left:
                    raise CapReached(_refusal(self._cap_of(day), role, tariff))
                if not others or sum(each.worst_usd for each in (*others, hold)) <= left:
                    break
                self._room_made.clear()
                await self._room_made.wait()
            self._holds.add(hold)
            _tally(day, role, tariff).add(hold.likely)
            return hold

    def _settle(self, hold: Hold, role: RoleConfig, charge: Charge | None) -> None:
        tally = hold.day.models[role.label]
        tally.remove(hold.likely)
        if charge:
            tally.add(charge)
            usd = round(charge.usd, 6)
            log.info("A model call was paid", model=role.label, tokens=charge.usage.total, usd=usd)
        self._holds.remove(hold)
        self._room_made.set()
        self.ledger.save_soon(hold.day, urgent=True)

    def _today(self) -> Day:
        return self.ledger.day(self._config.local_time(self._clock()).date().isoformat())

    def _cap_of(self, day: Day) -> float:
        return day.cap(self._config.budget.daily_usd)

    async def _usage(self, call: Invocation) -> str:
        return tell_spending(self.summary())

    async def _cap(self, call: Invocation) -> str:
        if call.item.message.sender.role != "owner":  # even if [guests] grants it
            raise TauError(_("/budget is for the owner's private chats."))
        day = self._today()
        if call.argument:
            if not (amount := _AMOUNT.fullmatch(call.argument)):
                raise TauError(_("Give today's cap in dollars, as in /budget 10 or /budget 7.50."))
            day.cap_usd = float(amount[1])
            self._room_made.set()
            await self.ledger.save(day)
        return _(
            "Today's cap is {cap}, and {spent} is spent. Every day starts with {usual}, "
            "the daily_usd under [budget] in tau.toml.",
            cap=dollars(self._cap_of(day)),
            spent=dollars(day.usd),
            usual=dollars(self._config.budget.daily_usd),
        )


def calls_at_once(descriptors: int) -> int:
    """Each call takes a socket, and macOS gives a process only 256 descriptors."""
    if descriptors == resource.RLIM_INFINITY:
        return MOST_CALLS_AT_ONCE
    return min(descriptors // 4, MOST_CALLS_AT_ONCE)


def _tally(day: Day, role: RoleConfig, tariff: Tariff) -> Tally:
    tally = day.models.setdefault(role.label, Tally())
    tally.price = tariff.source
    return tally


def _charge(tariff: Tariff, request: ModelRequest, reply: AssistantMessage) -> Charge:
    usage = usage_of_reply(request, reply)
    return Charge(usage, tariff.cost(usage), estimated=usage != reply.usage)


def _refusal(cap_usd: float, role: RoleConfig, tariff: Tariff) -> str:
    text = _(
        "I stopped: today's spending cap of {cap} leaves too little for another "
        "model call. The owner can raise it with /budget {higher} and then say "
        "“continue”. The count starts afresh at midnight.",
        cap=dollars(cap_usd),
        higher=int(cap_usd * 2) or 1,
    )
    if tariff is CAUTIOUS:
        text += _(
            " The price of {model} is unknown, so it is counted high; give the real one "
            "under [models.prices] in tau.toml.",
            model=role.label,
        )
    return text
