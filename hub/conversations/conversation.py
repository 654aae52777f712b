"""One conversation: its waiting messages, and the worker that takes them one turn at a time."""

import asyncio
import bisect
import contextvars
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, replace
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any

from hub.channel import File, Inbound, Reply, command_in
from hub.conversations.choices import CHOICES, Choices
from hub.conversations.runner import Runner
from hub.conversations.turn import HubTurn
from hub.events import Event, HubEventType
from hub.journal import inbox, state
from hub.journal.inbox import Accepted, Ending
from tau_core.concurrency import cancel_all, uninterrupted, wait_for_event
from tau_core.errors import DamagedRecordError, StorageError
from tau_core.language import _
from tau_core.messages import Json
from tau_core.sessions.tree import Session

if TYPE_CHECKING:
    from hub.core import Hub

FINISH_TOOLS_WITHIN_S = 0.5


class ActingCalls:
    """The calls above tier 0 that are running."""

    def __init__(self) -> None:
        self.none_left = asyncio.Event()
        self.none_left.set()
        self._keys: set[str] = set()

    def add(self, key: str) -> None:
        self._keys.add(key)
        self.none_left.clear()

    def discard(self, key: str) -> None:
        self._keys.discard(key)
        if not self._keys:
            self.none_left.set()


class Conversation:
    def __init__(self, hub: "Hub", name: str, choices: Choices) -> None:
        self.name = name
        self.choices = choices
        self.queue: list[Accepted] = []  # the first is being worked on
        self.news = asyncio.Event()  # set when there is something new for a waiting turn
        self.running = ""  # the id of the turn that the model is working on
        self.acting = ActingCalls()
        self._deferred: list[Callable[[], Awaitable[None]]] = []
        self._opening = asyncio.Lock()
        self._session: Session | None = None  # kept open between turns
        self._hub = hub
        self._worker: asyncio.Task[None] | None = None
        self._changing = asyncio.Lock()
        self._closed = False

    @property
    def is_idle(self) -> bool:
        return not (self.queue or self._deferred or self._changing.locked())

    def texts(self) -> list[Accepted]:
        """The waiting messages that are meant for the model to answer."""
        return [item for item in self.queue if _is_text(item)]

    def commands(self) -> list[Accepted]:
        """The commands that wait for the work in hand."""
        return [item for item in self.queue[1:] if command_in(item.message)]

    def same_window(self) -> list[Accepted]:
        """The first message, and the text that steers its turn."""
        head, *rest = self.queue
        together = [head]
        for item in rest if head.message.kind == "message" else ():
            if command_in(item.message):  # what follows a /new must not overtake it
                break
            if _is_text(item) and _steers(item.message, head.message):
                together.append(item)
        return together

    def wake(self) -> None:
        self.news.set()
        is_held = self._changing.locked() or self._is_working() or self._closed
        if (self.queue or self._deferred) and not is_held:
            self._worker = asyncio.create_task(self._work(), context=contextvars.Context())

    def defer(self, work: Callable[[], Awaitable[None]]) -> None:
        """Do ``work``, which must not raise, before the next message. A stop drops it."""
        self._deferred.append(work)
        self.wake()

    async def finish_deferred(self) -> None:
        if self._deferred and self._worker and not self.queue:
            await asyncio.wait([self._worker])

    async def choose(self, **changes: Any) -> None:
        async with self._change():
            await uninterrupted(self._adopt(replace(self.choices, **changes)))

    def session_after(self, cause: str) -> str:
        """``cause`` is the id of the message that asks for it, so a replay starts the same one."""
        return f"{self.name}@{cause}"

    async def start_session(self, cause: str, **changes: Any) -> None:
        await self.choose(session=self.session_after(cause), damage="", **changes)

    async def before_move(self, item: Accepted, reason: str, target: str = "") -> None:
        """Raise ``TauError`` if an extension wants the conversation to stay where it is."""
        await self._hub.hooks.before_move(self, item, reason, target)

    async def switch_session(
        self,
        item: Accepted,
        session: str,
        reason: str,
        prepare: Callable[[], Awaitable[object]] | None = None,
    ) -> None:
        """Go on in ``session``, after ``prepare`` has filled it. A replay changes nothing."""
        if session == self.choices.session and not self.choices.damage:
            return
        await self.before_move(item, reason, session)
        if prepare:
            await prepare()
        await self._hub.hooks.leave_session(self, item, reason)
        try:
            await self.choose(session=session, damage="")
            self.publish(item, "moved", {"session": session})
        finally:
            await self._hub.hooks.enter_session(self, item, reason)

    async def open_session(self) -> Session:
        """The one object that writes to the current session."""
        async with self._opening:
            if self.choices.damage:
                raise DamagedRecordError(self.choices.damage)
            if not self._session or self._session.name != self.choices.session:
                self._session = await Session.open(self._hub.agent.store, self.choices.session)
            return self._session

    @asynccontextmanager
    async def at_rest(self) -> AsyncIterator[bool]:
        """Whether it has no work. If so, none begins inside, and its session is read anew after."""
        async with self._change():
            if is_resting := not (self.queue or self._deferred):
                self._session = None
            yield is_resting

    async def stop(self, command: Accepted, only: str = "") -> bool:
        """End the turn that was running when ``command`` arrived; whether there was one.

        With ``only``, no other turn than that is ended.
        """
        async with self._change():
            if command.seq <= self.choices.last_stop:
                return True
            if not self._has_work_before(command) or only not in ("", self.queue[0].id):
                return False
            await self._halt()
            if not self._has_work_before(command):  # it ended by itself meanwhile
                return False
            stopped = [item for item in self.same_window() if item.seq < command.seq]
            await self._hub.outbox.drop(stopped[0].id)
            if stopped[0].message.address != command.message.address:
                notice = Reply(_("Stopped from another window."))
                await self.say(stopped[0], f"stopped:{stopped[0].id}", notice)
            await self.keep_unread(stopped)
            await self.finish(stopped, "stopped", "", replace(self.choices, last_stop=command.seq))
            return True

    async def keep_unread(self, items: Sequence[Accepted], withhold: bool = False) -> None:
        """Put the messages of a turn that ends early in the session, for /retry and /undo.

        A session that cannot be written must not keep the turn from ending.
        """
        said = (item for item in items if _is_text(item))
        if unread := [item for item in said if not (item.message.call or item.message.extension)]:
            with suppress(DamagedRecordError, StorageError):
                turn = HubTurn(self._hub, self, await self.open_session(), items[0])
                await turn.keep_unread(unread, withhold)

    async def withdraw(self, item: Accepted) -> bool:
        """Drop a waiting message, or stop the turn that it is part of; whether it was open."""
        async with self._change():
            if item in self.queue and item in self.same_window():
                await self._halt()
            if item not in self.queue:
                return False
            if item in (running := self.same_window()):
                await self._hub.outbox.drop(running[0].id)
                await self.keep_unread(running)
                await self.finish(running, "stopped", "")
                return True
            self.queue.remove(item)  # first, or its turn could begin during the commit
            try:
                await self.finish([item], "stopped", "")
            except StorageError:
                bisect.insort(self.queue, item, key=lambda waiting: waiting.seq)
                raise
            return True

    async def close(self) -> None:
        """Give a tool that acts a moment to finish: cut short, its outcome would be unknown."""
        self._closed = True
        await wait_for_event(self.acting.none_left, FINISH_TOOLS_WITHIN_S)
        await self._halt()

    async def say(self, about: Accepted, key: str, message: Reply | File) -> None:
        """Answer the window that ``about`` came from; a repeated ``key`` changes nothing."""
        address = about.message.address
        if about.message.kind == "task":
            await self._hub.reach(key, address, message, about.id)
        else:
            await self._hub.post(key, self.name, address, message, about.id)

    def publish(self, about: Accepted, kind: HubEventType, data: Json) -> None:
        self._hub.events.publish(Event(kind, data, self.name, about.id, about.message.address))

    async def finish(
        self, items: Sequence[Accepted], ending: Ending, reason: str, choices: Choices | None = None
    ) -> None:
        """Close the messages of one turn, in one commit with ``choices``."""
        ids = [item.id for item in items]

        def record(db: Connection) -> None:
            inbox.finish(db, ids, ending, reason)
            if choices:
                state.put(db, CHOICES, self.name, asdict(choices))

        async def commit() -> None:
            await self._hub.approvals.withdraw(ids[0], _("Withdrawn: the turn has ended."))
            await self._hub.receipts.send(items[0])
            await self._hub.journal.write(record)
            self.choices = choices or self.choices
            self.queue = [item for item in self.queue if item.id not in ids]
            self._hub.quarantine.forget(ids[0])
            self.publish(items[0], "done", {"messages": ids, "state": ending, "reason": reason})

        await uninterrupted(commit())

    @asynccontextmanager
    async def _change(self) -> AsyncIterator[None]:
        """One change at a time, during which no halted work resumes."""
        try:
            async with self._changing:
                yield
        finally:
            self.wake()

    async def _halt(self) -> None:
        """Cancel the work in hand. It can be resumed, since its state is all stored."""
        if self._worker:
            await cancel_all([self._worker])
        self._deferred.clear()

    def _has_work_before(self, command: Accepted) -> bool:
        return bool(self.queue) and self.queue[0].seq < command.seq

    def _is_working(self) -> bool:
        return self._worker is not None and not self._worker.done()

    async def _adopt(self, choices: Choices) -> None:
        await self._hub.journal.write(state.put, CHOICES, self.name, asdict(choices))
        self.choices = choices

    async def _work(self) -> None:
        await self._hub.ready.wait()
        while self.queue or self._deferred:
            if self._deferred:
                await self._deferred[0]()
                del self._deferred[0]
            else:
                await Runner(self._hub, self, self.queue[0]).run()


def _steers(message: Inbound, head: Inbound) -> bool:
    if message.extension:
        return message.steers
    return (message.address, message.sender) == (head.address, head.sender)


def _is_text(item: Accepted) -> bool:
    return item.message.kind == "message" and not item.damage and not command_in(item.message)
