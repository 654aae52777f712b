"""The hub: its parts, and the order in which they start and stop."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from typing import Any

from hub import trees
from hub.approvals.approver import Approvals
from hub.approvals.rules import Rules
from hub.channel import MAIN, Address, File, Reply
from hub.commands.general import built_in_commands
from hub.control_api.service import ControlApi
from hub.conversations.intake import Conversations
from hub.conversations.quarantine import Quarantine
from hub.conversations.turn import TurnHooks
from hub.conversations.unsaved import UnsavedWatch, forget_unsaved, forget_unsaved_at_stop
from hub.delivery.attachments import copies_folder
from hub.delivery.outbox import Outbox
from hub.delivery.receipts import UNASKED, Receipts
from hub.delivery.storage_faults import StorageFaults
from hub.delivery.trail import Trail
from hub.events import Event, EventBus
from hub.extensions.service import ExtensionService
from hub.journal import Journal
from hub.journal.pruning import prune_forever
from hub.journal.state import StateStore
from hub.lifecycle import Services
from hub.programs.notifying import Notifier
from hub.programs.turns import ProgramTurns
from hub.programs.unnamed import forget_unnamed_forever
from hub.slash import CommandTable
from hub.spending.budget import Budget
from hub.supervision.lock import HomeLock
from tau_core.agent.build import build_agent
from tau_core.agent.turn import Grant
from tau_core.components import HUB_SERVICES, own_version
from tau_core.concurrency import cancel_all, uninterrupted, wait_for_event
from tau_core.config import Config
from tau_core.errors import DamagedRecordError, StorageError, TauError
from tau_core.language import use_language
from tau_core.logs import get_logger
from tau_core.memory.facts import MEMORY, FactReverter
from tau_core.messages import Json

RECOVER_AGAIN_S = 1

log = get_logger(__name__)


class Hub:
    def __init__(self, config: Config, lock: HomeLock) -> None:
        use_language(config.ui.language)
        self.config = config
        self.lock = lock
        self.events = EventBus()
        self.journal = Journal(config.home)
        self.trail = Trail(self.journal)
        self.outbox = Outbox(self.journal, self.trail)
        self.faults = StorageFaults(self.journal, self.outbox)
        self.quarantine = Quarantine(self.journal)
        timeout_s = config.hub.approval_timeout_s
        self.rules = Rules(self)
        self.approvals = Approvals(self.journal, self.outbox, self.events, self.rules, timeout_s)
        self.budget = Budget(self)
        self.agent = build_agent(
            config, approver=self.approvals, ledger=self.approvals, meter=self.budget
        )
        self.commands = CommandTable(config, self.events)
        self.conversations = Conversations(self)
        self.program_turns = ProgramTurns(self)
        self.notifier = Notifier(self)
        self.receipts = Receipts(
            self.journal, self.post, self.reach, self.notifier.count, config.guests.commands
        )
        self.receipts.add_reverter(MEMORY, FactReverter(config.home))
        self.services = Services(self)
        self.hooks = TurnHooks()
        self.ready = asyncio.Event()  # for turns: the tools, commands and extensions are in place
        self.grants: dict[str, Grant] = {}  # by the id of a program as a sender
        self.last_crash: Json | None = None
        self._extensions = ExtensionService(self)
        self._started = time.monotonic()
        self._ending = asyncio.Event()
        self._error: TauError | None = None
        self._chores: list[asyncio.Task[None]] = []
        self.events.subscribe(self.trail.note_event)
        commands = built_in_commands(self) + trees.commands(self)
        for command in (*commands, *self.rules.commands(), *self.budget.commands()):
            self.commands.add(command)

    @property
    def uptime_s(self) -> float:
        return round(time.monotonic() - self._started, 3)

    def status(self) -> Json:
        return {
            "version": own_version(),
            "uptime_s": self.uptime_s,
            "language": self.config.ui.language,
            "temporary": self.lock.record.temporary,
            "last_crash": self.last_crash,
            "approvals_pending": len(self.approvals.pending),
            "storage_fault": self.faults.current,
            "services": {
                s.name: {"state": s.state, "reason": s.reason, "last_progress": s.last_progress}
                for s in self.services.slots
                if s.name != self._extensions.name or self._extensions.is_in_use
            },
        }

    async def post(
        self, key: str, conversation: str, address: Address, message: Reply | File, turn: str = ""
    ) -> None:
        """Send ``message`` to one window and show it in the others, unless ``key`` is known."""

        async def commit() -> None:
            if await self.outbox.post(key, address, message, turn):
                shown = message.to_json() | {"id": key}
                self.events.publish(Event("reply", shown, conversation, turn, address))

        await uninterrupted(commit())

    async def reach(
        self, key: str, address: Address, message: Reply | File, turn: str = ""
    ) -> None:
        """Speak unasked: at ``address``, or on the owner's phone if that window has been closed."""
        if address.is_live and address.chat not in self.events.open_windows:
            address = await self.phone() or address
        is_shown = address.is_live or key.startswith(UNASKED)
        await self.post(key, MAIN if is_shown else "", address, message, turn)

    async def phone(self) -> Address | None:
        """Where the owner can be reached unasked, once the channels have had time to start."""
        await self.services.settled.wait()
        for slot in list(self.services.slots):
            if not self.outbox.owner_addresses():
                await slot.tried.wait()
        return next(iter(self.outbox.owner_addresses()), None)

    def end(self, error: TauError | None = None) -> None:
        """Make ``run`` stop the hub, and raise ``error`` if there is one."""
        self._error = self._error or error
        self._ending.set()

    async def run(self) -> None:
        async with AsyncExitStack() as stopping:  # which runs from the bottom up
            stopping.push_async_callback(self.journal.close)
            stopping.push_async_callback(forget_unsaved_at_stop, self)
            stopping.push_async_callback(self.budget.close)
            stopping.push_async_callback(self.agent.close)
            stopping.push_async_callback(self.trail.flush)
            stopping.push_async_callback(self.services.stop)
            stopping.push_async_callback(self._halt_work)
            fault = await self._try_to_recover()
            await self.services.add(ControlApi(self), optional=False).tried.wait()
            if not self._ending.is_set():
                await self.services.add(self._extensions).tried.wait()
            while fault and not self._ending.is_set():
                with self.faults.waiting_on(fault):
                    await wait_for_event(self._ending, RECOVER_AGAIN_S)
                fault = await self._try_to_recover()
            if not self._ending.is_set():
                self._start_chores()
            await self._ending.wait()
        if self._error:
            raise self._error

    async def _try_to_recover(self) -> StorageError | None:
        """On a full disk the hub stays up to say so, unless a waiting client can say it."""
        try:
            await self._recover()
        except StorageError as error:
            if self.lock.record.temporary:
                raise
            return error
        return None

    async def _recover(self) -> None:
        state, crashed = StateStore(self.journal, "hub"), self.lock.crashed
        if crashed:
            log.warning(f"The last hub (pid {crashed.pid}) did not stop cleanly.")
            facts = {"pid": crashed.pid, "started_at": crashed.started_at}
            await state.set("last_crash", facts | {"noticed_at": time.time()})
            self.lock.crashed = None
        try:
            self.last_crash = await state.get("last_crash")
        except DamagedRecordError as error:
            log.error(str(error))
        await self.faults.watch(self.agent.store)
        await forget_unsaved(self)
        await self.budget.recover()
        await self.outbox.recover()
        await self.approvals.recover()
        await self.conversations.recover(crashed is not None)

    def _start_chores(self) -> None:
        config = self.config
        chores: list[Coroutine[Any, Any, None]] = [
            self._get_ready(),
            self.trail.flush_forever(),
            prune_forever(self.journal, copies_folder(config.home), config.hub.keep_days),
            forget_unnamed_forever(self),
            UnsavedWatch(self).run(),
        ]
        self._chores = [asyncio.create_task(chore) for chore in chores]

    async def _get_ready(self) -> None:
        """Extensions come last, so that they can wrap any tool, and before any turn."""
        await self.services.discover(HUB_SERVICES.enabled(self.config.components.hub.services))
        await self._extensions.load("startup")
        self.ready.set()

    async def _halt_work(self) -> None:
        await asyncio.gather(
            cancel_all(self._chores), self.conversations.close(), self.outbox.close()
        )
