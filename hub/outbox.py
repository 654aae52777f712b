"""Deliver what the journal owes: in order for each chat, part by part, until it arrives."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from hub.channel import Address, Channel, Outcome, Outgoing, Reply, RetryLater, Undeliverable
from hub.journal import Journal
from hub.journal import outbox as table
from hub.journal.outbox import Delivery
from hub.trail import Trail
from tau_core.codec import well_formed
from tau_core.concurrency import backoff, cancel_all, uninterrupted
from tau_core.errors import DamagedRecordError, StorageError, describe
from tau_core.language import _
from tau_core.logs import get_logger
from tau_core.messages import Json
from tau_core.secrets import scrub

SEND_TIMEOUT_S = 300
UNRECORDED_TIMEOUT_S = 10
FINISH_SENDS_WITHIN_S = 0.5
CLOCK_CHECK_S = 30  # a sleeping machine stops timers, but a hold ends by the wall clock

T = TypeVar("T")
Chat = tuple[str, str]

log = get_logger(__name__)


class SendInstead(Exception):
    """From a channel's ``send``: that part cannot go, but these can take its place."""

    def __init__(self, parts: Sequence[Json]) -> None:
        self.parts = parts


def question_key(approval: str, address: Address) -> str:
    return f"question:{approval}:{address.channel}:{address.chat}:{address.thread}"


class Outbox:
    def __init__(self, journal: Journal, trail: Trail) -> None:
        self.channels: dict[str, Channel] = {}
        self._journal = journal
        self._trail = trail
        self._queues: dict[Chat, deque[Delivery]] = {}
        self._couriers: dict[Chat, asyncio.Task[None]] = {}
        self._holds: dict[Chat, float] = {}
        self._sending: set[asyncio.Task[None]] = set()  # couriers amid a send or its record
        self._closed = False

    async def recover(self) -> None:
        self._queues.clear()  # an earlier try may have got this far
        self._holds = await self._journal.read(table.holds)
        self.dispatch(await self._journal.read(table.pending))

    def attach(self, channel: Channel) -> Callable[[], None]:
        """Return the function that detaches it."""
        if self.channels.setdefault(channel.name, channel) is not channel:
            raise ValueError(f"There is already a channel named '{channel.name}'.")
        for chat in self._queues:
            self._start_courier(chat)

        def detach() -> None:
            del self.channels[channel.name]
            for chat in [chat for chat in self._couriers if chat[0] == channel.name]:
                self._couriers.pop(chat).cancel()

        return detach

    def owner_addresses(self) -> list[Address]:
        return [address for c in self.channels.values() if (address := c.owner_address)]

    async def post(self, key: str, address: Address, message: Outgoing, turn: str = "") -> bool:
        """Commit ``message`` and send it on its way. Return whether ``key`` was new."""

        async def commit() -> bool:
            added = await self._journal.write(table.add, key, address, message, turn)
            self.dispatch(added)
            return bool(added)

        return await uninterrupted(commit())

    def dispatch(self, deliveries: Iterable[Delivery]) -> None:
        """Take on deliveries that have been committed."""
        for delivery in deliveries:
            if delivery.state == "pending":
                chat = _chat_of(delivery.address)
                self._queues.setdefault(chat, deque()).append(delivery)
                self._start_courier(chat)
                if chat[0] not in self.channels:
                    self._trail.note(
                        delivery.turn,
                        _("a reply waits until {channel} is running", channel=chat[0]),
                    )

    async def send_unrecorded(self, address: Address, text: str) -> None:
        """One attempt, past the journal: for saying that the journal cannot be written."""
        if (channel := self.channels.get(address.channel)) and not self.held_for(address):
            try:
                async with asyncio.timeout(UNRECORDED_TIMEOUT_S):
                    for part in await channel.split(Reply(text)):
                        await channel.send(address, part)
            except Exception as error:
                log.warning("A notice was not delivered", reason=describe(error))

    def held_for(self, address: Address) -> float:
        return max(0.0, self._holds.get(_chat_of(address), 0) - time.time())

    async def hold(self, address: Address, seconds: float) -> None:
        now = time.time()
        until = now + max(seconds, self.held_for(address))
        self._holds = {chat: end for chat, end in self._holds.items() if end > now}
        self._holds[_chat_of(address)] = until
        with contextlib.suppress(StorageError):  # it still holds until a restart
            await self._journal.write(table.hold, *_chat_of(address), until)

    async def close(self) -> None:
        """Give sends in flight a moment to be recorded, so that a clean stop repeats nothing."""
        self._closed = True
        await cancel_all(set(self._couriers.values()) - self._sending)
        if self._sending:
            await asyncio.wait(self._sending, timeout=FINISH_SENDS_WITHIN_S)
        await cancel_all(self._couriers.values())

    def _start_courier(self, chat: Chat) -> None:
        if chat not in self._couriers and chat[0] in self.channels and not self._closed:
            self._couriers[chat] = asyncio.create_task(self._serve(chat, self.channels[chat[0]]))

    async def _serve(self, chat: Chat, channel: Channel) -> None:
        queue = self._queues[chat]
        while queue:
            if self._closed:
                return
            if queue[0].state != "pending":
                queue.popleft()
                continue
            try:
                await self._deliver(channel, queue[0])
            except Exception as error:
                await self._give_up(queue[0], error)
        del self._queues[chat], self._couriers[chat]

    async def _deliver(self, channel: Channel, delivery: Delivery) -> None:
        parts = await self._retrying(
            delivery, _("preparing"), lambda: self._parts(channel, delivery)
        )
        while delivery.state == "pending" and not self._closed:
            label = _(
                "part {number} of {count} to {channel}",
                number=delivery.sent + 1,
                count=len(parts),
                channel=channel.name,
            )
            try:
                await self._retrying(delivery, label, partial(self._send, channel, delivery, parts))
            except SendInstead as other:
                parts = [*parts[: delivery.sent], *other.parts, *parts[delivery.sent + 1 :]]
                await self._journal.insist(table.keep_parts, delivery.seq, parts)
            else:
                self._trail.note(delivery.turn, _("delivered {label}", label=label))

    async def _parts(self, channel: Channel, delivery: Delivery) -> Sequence[Json]:
        if delivery.sent:  # splitting again might cut at other places
            return await self._journal.read(table.kept_parts, delivery.seq)
        message = delivery.message
        if isinstance(message, Outcome):
            key = question_key(message.question.approval, delivery.address)
            for question in await self._journal.read(table.by_key, key):
                message = replace(message, receipt=question.receipt)
        parts = await channel.split(message)
        if len(parts) > 1:
            await self._journal.insist(table.keep_parts, delivery.seq, parts)
        return parts

    async def _send(self, channel: Channel, delivery: Delivery, parts: Sequence[Json]) -> None:
        courier = self._couriers[_chat_of(delivery.address)]
        self._sending.add(courier)
        try:
            if delivery.sent < len(parts):
                async with asyncio.timeout(SEND_TIMEOUT_S):
                    delivery.receipt = await channel.send(delivery.address, parts[delivery.sent])
                delivery.sent += 1
            if delivery.sent < len(parts):
                progress = (delivery.seq, delivery.sent, delivery.receipt)
                await self._journal.insist(table.advance, *progress)
            else:
                delivery.state = "sent"
                await self._journal.insist(table.finish, delivery.seq, "sent", delivery.receipt)
        finally:
            self._sending.discard(courier)

    async def _retrying(
        self, delivery: Delivery, label: str, attempt: Callable[[], Awaitable[T]]
    ) -> T:
        waits = backoff(0.5, 30)
        while True:
            if held_s := self.held_for(delivery.address):
                await asyncio.sleep(min(held_s, CLOCK_CHECK_S))
                continue
            try:
                return await attempt()
            except (RetryLater, StorageError, TimeoutError) as error:
                self._trail.note(
                    delivery.turn,
                    _("{label} failed: {reason}", label=label, reason=describe(error)),
                )
                if isinstance(error, RetryLater) and error.wait_s:
                    await self.hold(delivery.address, error.wait_s)
                else:
                    await asyncio.sleep(next(waits))

    async def _give_up(self, delivery: Delivery, error: Exception) -> None:
        reason = scrub(well_formed(describe(error)))
        expected = isinstance(error, Undeliverable | DamagedRecordError)
        log.error("A message was not delivered", reason=reason, exc_info=not expected)
        self._trail.note(delivery.turn, _("not delivered: {reason}", reason=reason))
        if not delivery.key.startswith("undelivered:"):
            notice = _("Something that I tried to send you could not be delivered.")
            if _chat_of(delivery.address) in map(_chat_of, self.owner_addresses()):
                notice += f" {reason}"
            elif isinstance(error, Undeliverable):
                notice += f" {scrub(well_formed(error.for_guests))}"
            added = (f"undelivered:{delivery.key}", delivery.address, Reply(notice), delivery.turn)
            self.dispatch(await self._journal.insist(table.add, *added))
        delivery.state = "failed"
        await self._journal.insist(table.finish, delivery.seq, "failed")


def _chat_of(address: Address) -> Chat:
    return address.channel, address.chat
