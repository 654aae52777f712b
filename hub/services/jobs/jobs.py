"""Start jobs, follow them, and report each one's end once."""

import asyncio
import contextlib
import time
from dataclasses import asdict, dataclass
from functools import partial

from hub.conversations.turn import HubTurn
from hub.handle import HubHandle
from hub.journal import retry_on_storage_error
from hub.services.jobs.job import Job
from tau_core.codec import Codec, well_formed
from tau_core.concurrency import cancel_all, uninterrupted
from tau_core.errors import DamagedRecordError, NotFoundError, StorageError, TauError, describe
from tau_core.jobs import NO_JOBS, Command
from tau_core.language import _
from tau_core.logs import get_logger
from tau_core.secrets import scrub
from tau_core.turn import Turn

MAX_RUNNING = 4
MAX_UNASKED = 5  # jobs that a conversation may start between two messages of the owner's
MAX_ENDED = 20
TAIL_CHARS = 3_000
FOREGROUND_S = 5  # before a command makes way for the owner's next message
CHECK_S = 0.25
SAVE_EVERY_S = 10

_JOB = "job:"
_UNASKED = "unasked:"

log = get_logger(__name__)


@dataclass(frozen=True)
class _Running:
    command: Command
    task: asyncio.Task[str]


class Jobs:
    def __init__(self, hub: HubHandle) -> None:
        self.all: dict[int, Job] = {}
        self._hub = hub
        self._running: dict[int, _Running] = {}
        self._followers: dict[int, asyncio.Task[None]] = {}
        self._unasked: set[str] = set()  # a key for each job that counts towards MAX_UNASKED
        self._last_id = 0

    async def recover(self) -> None:
        self._unasked = set(await self._hub.state.keys(_UNASKED))
        for key, text in (await self._hub.state.texts(_JOB)).items():
            self._last_id = max(self._last_id, int(key.removeprefix(_JOB)))
            try:
                job: Job = Codec(Job).decode(text, f"The record '{key}'")
            except DamagedRecordError as error:
                log.error(str(error))
                continue
            self.all[job.id] = job
            if job.state == "running":
                job.state, job.ended_at = "interrupted", time.time()
            if not job.is_reported:
                self._hub.spawn(retry_on_storage_error(partial(self._report, job)))
        self.all = dict(sorted(self.all.items()))

    async def close(self) -> None:
        """End what runs. The next hub reports it."""
        running = dict(self._running)
        await cancel_all(self._followers.values())
        await cancel_all([each.task for each in running.values()])
        for number, each in running.items():
            _note_end(self.all[number], each)
            with contextlib.suppress(StorageError):
                await self._save(self.all[number])

    async def reset_unasked(self, conversation: str) -> None:
        for key in self._unasked_in(conversation):
            await self._hub.state.delete(key)
            self._unasked.discard(key)

    def named(self, name: str) -> Job:
        if job := next((job for job in self.all.values() if str(job.id) == name), None):
            return job
        raise NotFoundError(_("There is no job '{name}'.", name=name[:64]))

    async def output_of(self, job: Job) -> str:
        running = self._running.get(job.id)
        return await asyncio.to_thread(_tail, running.command) if running else job.output

    async def stop(self, job: Job) -> None:
        """Return once nothing of it runs. A job that has ended stays as it is."""
        if (running := self._running.get(job.id)) and not running.task.done():
            if job.state == "running":
                job.state = "stopped"
                running.task.cancel()
            await asyncio.wait([running.task])

    async def run(self, turn: Turn, command: Command) -> str:
        root = turn.root
        assert isinstance(root, HubTurn)
        if root.caller.unattended:  # it holds up no chat, and its session ends with its turn
            return await command.run()
        if turn.parent:  # nothing could report to a subtask
            if command.background:
                raise TauError(NO_JOBS)
            return await command.run()
        if command.background:
            await self._admit(root, command)
            return await uninterrupted(self._adopt(root, command, time.time()))
        started_at, task = time.time(), asyncio.create_task(command.run())
        try:
            await asyncio.wait([task], timeout=FOREGROUND_S)
            while not (task.done() or (self._has_room() and _should_make_way(root))):
                await asyncio.wait([task], timeout=CHECK_S)
        except asyncio.CancelledError:
            await cancel_all([task])
            raise
        if task.done():
            return task.result()
        started = await uninterrupted(self._adopt(root, command, started_at, task))
        return f"The owner has written, and the command is still running. {started}"

    async def _admit(self, turn: HubTurn, command: Command) -> None:
        if not self._has_room():
            raise TauError(f"It was not run: at most {MAX_RUNNING} jobs run at once.")
        if turn.head.message.extension:
            conversation = turn.caller.conversation
            if len(self._unasked_in(conversation)) >= MAX_UNASKED:
                raise TauError(
                    f"It was not run: {MAX_UNASKED} jobs have been started since the owner last "
                    "wrote. Tell them how things stand, and wait for their answer."
                )
            key = f"{_UNASKED}{conversation} {command.key}"
            await self._hub.state.set(key, True)
            self._unasked.add(key)

    def _unasked_in(self, conversation: str) -> list[str]:
        return [key for key in self._unasked if key.startswith(f"{_UNASKED}{conversation} ")]

    def _has_room(self) -> bool:
        return sum(job.state == "running" for job in self.all.values()) < MAX_RUNNING

    async def _adopt(
        self, turn: HubTurn, command: Command, since: float, task: asyncio.Task[str] | None = None
    ) -> str:
        """A job is on disk before anyone is told of it, so that no crash can hide it."""
        self._last_id += 1
        text, conversation = scrub(well_formed(command.text)), turn.caller.conversation
        job = Job(self._last_id, text, conversation, turn.address, turn.id, since)
        self.all[job.id] = job
        try:
            await self._save(job)
        except StorageError:
            del self.all[job.id]
            await cancel_all([task] if task else [])
            raise
        turn.job_keys.add(command.key)
        running = _Running(command, task or asyncio.create_task(command.run()))
        self._running[job.id] = running
        self._followers[job.id] = self._hub.spawn(self._follow(job, running))
        started = f"It runs as job {job.id}. You get a message when it ends, so do not wait for it."
        if self._hub.temporary:
            started += (
                " Tell the owner that it stops if they close this chat, as no hub is running."
            )
        return started

    async def _follow(self, job: Job, running: _Running) -> None:
        while not (await asyncio.wait([running.task], timeout=SAVE_EVERY_S))[0]:
            if (output := await self.output_of(job)) != job.output:  # for the report of a crash
                job.output = output
                with contextlib.suppress(StorageError):
                    await self._save(job)
        await asyncio.to_thread(_note_end, job, running)
        del self._running[job.id]
        await retry_on_storage_error(partial(self._report, job))
        del self._followers[job.id]

    async def _report(self, job: Job) -> None:
        """Every step is keyed, so after a crash it can all be done again."""
        await self._save(job)
        address = await self._hub.window_or_phone(job.address)
        await self._hub.receipts.send_late(job.turn, address)
        await self._hub.submit(job.report(address))
        job.is_reported = True
        await self._save(job)
        ended = sorted((old.ended_at or 0, old.id) for old in self.all.values() if old.is_reported)
        for __, number in ended[:-MAX_ENDED]:
            self.all.pop(number, None)
            await self._hub.state.delete(f"{_JOB}{number}")

    async def _save(self, job: Job) -> None:
        await self._hub.state.set(f"{_JOB}{job.id}", asdict(job))


def _should_make_way(turn: HubTurn) -> bool:
    """Not while further calls wait, which may count on this one having ended."""
    joined = turn.joined
    unread = (item.message for item in turn.conversation.texts() if item.id not in joined)
    has_written = any(said.sender.may("approve") and not said.extension for said in unread)
    return has_written and len(turn.session.open_calls()) == 1


def _note_end(job: Job, running: _Running) -> None:
    task, job.ended_at = running.task, time.time()
    if task.cancelled():
        job.state = "stopped" if job.state == "stopped" else "interrupted"
        job.output = _tail(running.command)
    elif error := task.exception():
        job.state, job.output = "failed", scrub(well_formed(describe(error)))
    else:
        job.state, job.output = "done", scrub(well_formed(task.result()))


def _tail(command: Command) -> str:
    text = scrub(command.output()).rstrip()
    return f"[…]{text[-TAIL_CHARS:]}" if len(text) > TAIL_CHARS else text
