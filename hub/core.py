"""The hub: its parts, and the order in which they start and stop."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from typing import Any

from hub.approvals.approver import Approvals, CallLedger
from hub.approvals.questions import Questions
from hub.approvals.rules import Rules
from hub.commands.general import general_commands
from hub.commands.rules import rule_commands
from hub.commands.sessions import session_commands
from hub.commands.spending import spending_commands
from hub.control_api.approvals import ApprovalRoutes
from hub.control_api.archive import ArchiveRoutes
from hub.control_api.conversations import ConversationRoutes
from hub.control_api.history import History
from hub.control_api.messages import MessageRoutes
from hub.control_api.notices import NoticeRoutes
from hub.control_api.routes import RouteTable
from hub.control_api.service import ControlApi
from hub.control_api.spending import SpendingRoutes
from hub.control_api.status import StatusRoutes
from hub.conversations.intake import Conversations
from hub.conversations.quarantine import Quarantine
from hub.conversations.readers import AttachmentReaders
from hub.conversations.runner import Runner
from hub.conversations.turn import TurnHooks, TurnParts
from hub.conversations.unsaved import UnsavedWatch
from hub.delivery.attachments import copies_folder
from hub.delivery.messenger import Messenger
from hub.delivery.outbox import Outbox
from hub.delivery.receipts import Receipts
from hub.delivery.storage_faults import StorageFaults
from hub.delivery.trail import Trail
from hub.events.bus import EventBus
from hub.extensions.parts import ExtensionParts
from hub.extensions.service import ExtensionService
from hub.handle import HubHandle, ServiceParts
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
from tau_core.agent.loop import Agent
from tau_core.components import own_version
from tau_core.concurrency import cancel_all, wait_for_event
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
        self.last_crash: Json | None = None
        self._started = time.monotonic()
        self._ending = asyncio.Event()
        self._error: TauError | None = None
        self._chores: list[asyncio.Task[None]] = []
        self._build_delivery()
        self._build_turns()
        self._add_commands()
        self._build_services()

    def _build_delivery(self) -> None:
        self.events = EventBus()
        self.journal = Journal(self.config.home)
        self.services = Services(self.events, lambda slot: HubHandle(self._offered, slot), self.end)
        self.trail = Trail(self.journal)
        self.events.subscribe(self.trail.note_event)
        self.outbox = Outbox(self.journal, self.trail)
        self.messenger = Messenger(self.outbox, self.events, self.services)
        self.faults = StorageFaults(self.journal, self.outbox)
        self.receipts = Receipts(self.journal, self.messenger, self.config.guests.commands)
        self.receipts.add_reverter(MEMORY, FactReverter(self.config.home))

    def _build_turns(self) -> None:
        config, journal, events, trail = self.config, self.journal, self.events, self.trail
        self.rules = Rules(config, journal, trail, lambda name: self.agent.catalog.get(name))
        timeout_s = config.hub.approval_timeout_s
        self.questions = questions = Questions(journal, self.outbox, events, timeout_s)
        self.approvals = Approvals(journal, questions, self.rules)
        self.budget = Budget(config, journal)
        self.agent: Agent = build_agent(
            config, approver=self.approvals, ledger=CallLedger(journal), meter=self.budget
        )
        hooks: list[TurnHooks] = [AttachmentReaders(self.outbox, self.services)]
        self.turns = TurnParts(
            self.agent, journal, events, self.outbox, self.receipts, Quarantine(journal), hooks, {}
        )
        self.commands = CommandTable(config, events)
        runner = Runner(self.turns, self.commands, questions, self.messenger, self.faults)
        self.conversations = Conversations(runner, questions, trail)
        self._unsaved = UnsavedWatch(self.agent, journal, events, trail, self.conversations)

    def _add_commands(self) -> None:
        general = general_commands(
            self.agent,
            self.journal,
            self.trail,
            self.questions,
            self.commands,
            self.services,
            self.status,
            self.conversations.ready,
        )
        for command in (
            *general,
            *session_commands(self.turns),
            *rule_commands(self.rules, self.questions),
            *spending_commands(self.config, self.budget),
        ):
            self.commands.add(command)

    def _build_services(self) -> None:
        config, journal, events, trail = self.config, self.journal, self.events, self.trail
        conversations, store, temporary = (
            self.conversations,
            self.agent.store,
            self.lock.record.temporary,
        )
        notifier = Notifier(self.outbox, self.messenger, conversations, temporary)
        self._offered = ServiceParts(
            temporary,
            self.agent,
            journal,
            events,
            self.services,
            trail,
            self.outbox,
            self.messenger,
            self.receipts,
            self.questions,
            conversations,
            self.commands,
            ProgramTurns(journal, events, trail, conversations),
            notifier,
            self.turns.grants,
            self.turns.hooks,
        )
        self.routes = RouteTable()
        self.routes.mount(
            StatusRoutes(self.status, self.commands),
            MessageRoutes(config, journal, trail, conversations),
            ApprovalRoutes(self.questions),
            NoticeRoutes(notifier),
            ConversationRoutes(store, conversations),
            History(config.home, store, journal, conversations),
            ArchiveRoutes(config.home, store, journal, trail, conversations),
            SpendingRoutes(self.budget),
        )
        self._control_api = ControlApi(config.home, self.lock, events, self.routes)
        parts = ExtensionParts(
            config,
            self.agent,
            events,
            trail,
            self.messenger,
            self.approvals,
            conversations,
            self.commands,
        )
        self._extensions = ExtensionService(parts, self.turns.hooks)

    def status(self) -> Json:
        return {
            "version": own_version(),
            "uptime_s": round(time.monotonic() - self._started, 3),
            "language": self.config.ui.language,
            "temporary": self.lock.record.temporary,
            "last_crash": self.last_crash,
            "approvals_pending": len(self.questions.pending),
            "storage_fault": self.faults.current,
            "services": {
                s.name: {"state": s.state, "reason": s.reason, "last_progress": s.last_progress}
                for s in self.services.slots
                if s.name != self._extensions.name or self._extensions.is_in_use
            },
        }

    def end(self, error: TauError | None = None) -> None:
        """Make ``run`` stop the hub, and raise ``error`` if there is one."""
        self._error = self._error or error
        self._ending.set()

    async def run(self) -> None:
        async with AsyncExitStack() as stopping:  # which runs from the bottom up
            stopping.push_async_callback(self.journal.close)
            stopping.push_async_callback(self._unsaved.close)
            stopping.push_async_callback(self.budget.close)
            stopping.push_async_callback(self.agent.close)
            stopping.push_async_callback(self.trail.flush)
            stopping.push_async_callback(self.services.stop)
            stopping.push_async_callback(self._halt_work)
            fault = await self._try_to_recover()
            await self.services.add(self._control_api, optional=False).tried.wait()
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
        await self._unsaved.forget_all()
        await self.budget.recover()
        await self.outbox.recover()
        await self.questions.recover()
        await self.conversations.recover(crashed is not None)

    def _start_chores(self) -> None:
        config = self.config
        chores: list[Coroutine[Any, Any, None]] = [
            self._get_ready(),
            self.trail.flush_forever(),
            prune_forever(self.journal, copies_folder(config.home), config.hub.keep_days),
            forget_unnamed_forever(self.journal, self.agent.store, self.conversations),
            self._unsaved.run(),
        ]
        if self.lock.record.temporary:
            chores.append(self._end_when_unwatched())
        self._chores = [asyncio.create_task(chore) for chore in chores]

    async def _get_ready(self) -> None:
        """Extensions come last, so that they can wrap any tool, and before any turn."""
        await self.services.discover(self.config, self.lock.record.temporary)
        await self._extensions.load("startup")
        self.conversations.ready.set()

    async def _end_when_unwatched(self) -> None:
        """A temporary hub lives for its clients."""
        await self._control_api.streams.wait_until_unwatched()
        await self.conversations.finish_deferred()
        self.end()

    async def _halt_work(self) -> None:
        await asyncio.gather(
            cancel_all(self._chores), self.conversations.close(), self.outbox.close()
        )
