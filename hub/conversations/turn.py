"""A turn in the hub: its input comes from the inbox, and its replies go to the outbox."""

import hashlib
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from hub.channel import SENT_BY, Attachment, File, Inbound, Reply, Undeliverable
from hub.conversations import spoken
from hub.delivery import attachments
from hub.events import Event, HubEventType
from hub.journal.inbox import Accepted
from tau_core.agent.context import describe_now
from tau_core.agent.turn import AgentEventType, Caller, Grant, Input, Turn
from tau_core.codec import well_formed
from tau_core.concurrency import wait_for_event
from tau_core.effects import Effect
from tau_core.language import _
from tau_core.messages import AssistantMessage, Content, Json, Text, UserMessage
from tau_core.secrets import scrub
from tau_core.sessions.tree import Session
from tau_core.trace import Trace

if TYPE_CHECKING:
    from hub.conversations.conversation import Conversation
    from hub.core import Hub

NOT_READ = "[A message whose turn ended before it was read.]"


class HubTurn(Turn):
    def __init__(
        self, hub: "Hub", conversation: "Conversation", session: Session, head: Accepted
    ) -> None:
        choices = conversation.choices
        sender, at = head.message.sender, head.message.address
        place = (conversation.name, at.channel, at.chat, at.thread)
        unattended = head.message.kind == "task"
        grant = hub.grants.get(sender.id, Grant()) if sender.role == "program" else Grant()
        tools = grant.tools + (head.message.call[:1] if head.message.call else ())
        caller = Caller(
            sender.role, sender.name, *place, unattended, sender.id, tools, grant.folders
        )
        super().__init__(session, head.id, caller, choices.role, choices.thinking)
        self.address = at
        self.expansion: str | None = None  # what the model reads in place of a command
        self.news = conversation.news
        self.remark = ""  # a further line for the ``## Now`` block of its first message
        self.head = head
        self.conversation = conversation
        self.listener = spoken.Listener(hub, conversation)
        self._admitted: dict[str, Inbound | None] = {}
        self._hub = hub
        self._has_spoken = False
        self._stored_before = {entry.id for entry in session.entries_of(self.id)}

    @property
    def joined(self) -> set[str]:
        """The ids of the messages that the session holds for this turn."""
        bodies = (entry.body for entry in self.session.entries_of(self.id))
        return {body.inbox for body in bodies if isinstance(body, UserMessage)}

    @property
    def prompt(self) -> str:
        """The text of the message that began it."""
        if admitted := self._admitted.get(self.id):
            return admitted.text
        bodies = (entry.body for entry in self.session.entries_of(self.id))
        return next((body.text for body in bodies if isinstance(body, UserMessage)), "")

    def has_new_owner_text(self, seen: int) -> bool:
        """Whether the owner has said something that the model has yet to see."""
        later = [item for item in self.conversation.texts() if item.seq > seen]
        messages = (item.message for item in (*self._unjoined(), *later))
        return any(m.sender.role == "owner" and not m.extension for m in messages)

    async def made_progress(self) -> None:
        await self._hub.quarantine.clear(self.id)

    def acting(self, key: str) -> None:
        """A tool above tier 0 is about to run."""
        self.conversation.acting.add(key)

    def call_ended(self, key: str) -> None:
        self.conversation.acting.discard(key)

    async def step_ended(self, reply: AssistantMessage) -> None:
        await self._hub.hooks.after_step(self, reply)

    async def admit(self, item: Accepted) -> Inbound | None:
        """The message as the model gets it; ``None`` if it has no words or has been dealt with."""
        if item.id not in self._admitted:
            admitted = None
            if not await self.listener.is_wordless(item):
                message = await self.listener.in_words(item)
                said = self.expansion if self.expansion and item.id == self.id else message.text
                text = await self._hub.hooks.on_input(self, item, said)
                if text is not None:
                    admitted = replace(message, text=text, trace=_trace_of(message))
            self._admitted[item.id] = admitted
        return self._admitted[item.id]

    async def read(self, item: Accepted) -> Input | None:
        """``item`` with its attachments, or ``None`` if there is nothing to answer."""
        message = await self.admit(item)
        return await self._input_of(item, message) if message else None

    async def keep_unread(self, items: Sequence[Accepted], withhold: bool = False) -> None:
        """Store those of ``items`` that the turn ended without, waiting for no file or hook."""
        joined, agent = self.joined, self._hub.agent
        if not (unread := [item for item in items if item.id not in joined]):
            return
        now = await describe_now(self._hub.config, self.caller, ())
        bodies = []
        for item in unread:
            message = item.message
            texts = [*map(_not_received, message.attachments), message.context, message.text]
            if is_withheld := withhold or self._hub.hooks.checks_input(item):
                texts = [NOT_READ]
            content = tuple(Text(scrub(text)) for text in texts if text)
            is_partial = is_withheld or bool(message.attachments)
            bodies.append(UserMessage(content, now, item.id, _trace_of(message), "", is_partial))
        await agent.close_abandoned_turn(self.session, next_turn="")
        await self.session.append(self.id, *bodies)

    async def take_inputs(self) -> Sequence[Input]:
        if any(entry.id not in self._stored_before for entry in self.session.entries_of(self.id)):
            await self.made_progress()
        inputs: dict[str, Input] = {}
        # Gathering and downloading take time, in which more may arrive.
        while waiting := [item for item in self._unjoined() if item.id not in inputs]:
            for item in waiting:
                if not (taken := await self.read(item)):
                    await self.conversation.finish([item], "answered", "")
                    continue
                inputs[item.id] = taken
                if item.id != self.id:
                    self.publish("joined", {"id": item.id})
            newest = waiting[-1]
            left_s = newest.received_at + newest.message.gather_s - time.time()
            if left_s > 0 and self._unjoined()[-1:] == [newest]:
                self.news.clear()
                await wait_for_event(self.news, min(left_s, newest.message.gather_s))
        return list(inputs.values())

    def emit(self, kind: AgentEventType, data: Json) -> None:
        self.publish(kind, data)

    def publish(self, kind: HubEventType | AgentEventType, data: Json) -> None:
        window = None if self.caller.unattended else self.address
        self._hub.events.publish(Event(kind, data, self.caller.conversation, self.id, window))

    async def deliver(self, entry_id: str, reply: AssistantMessage) -> None:
        if self.caller.unattended:
            return
        if entry_id not in self._stored_before:  # /model may have changed the role since
            await self._mention_fallback(reply.model)
        if reply.text.strip():
            await self._say(entry_id, Reply(reply.text, markdown=True, turn=self.id))
            if not reply.tool_calls:
                was_spoken = self._was_asked_aloud(entry_id)
                await spoken.read_aloud(self._hub, self.head, entry_id, reply.text, was_spoken)
        if not reply.tool_calls:
            notice = _early_end(reply)
            if notice or not self._has_spoken:
                await self._say(f"{entry_id}:end", Reply(notice or _("The model gave no answer.")))
            self._has_spoken = False

    async def tell(self, key: str, text: str, file: Path | None = None) -> None:
        text = scrub(well_formed(text))
        key += ":" + hashlib.sha256(f"{text}{file!r}".encode()).hexdigest()[:12]
        self.count_message(key)
        home = self._hub.config.home
        copy = await attachments.copy_for_sending(home, key, file, text) if file else None
        await self._say(key, copy or Reply(text))

    async def record(
        self, key: str, effect: Effect, make: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        await self._hub.receipts.record(self.id, key, effect, make)

    async def _mention_fallback(self, model: str) -> None:
        if model != (chosen := self._hub.config.role(self.role).label):
            notice = Reply(
                _("{chosen} did not answer, so {model} stands in.", chosen=chosen, model=model)
            )
            await self.conversation.say(self.head, f"fallback:{self.id}:{model}", notice)

    async def _say(self, key: str, message: Reply | File) -> None:
        self._has_spoken = True
        await self.conversation.say(self.head, key, message)

    def _unjoined(self) -> list[Accepted]:
        joined = self.joined
        return [item for item in self.conversation.same_window() if item.id not in joined]

    def _was_asked_aloud(self, answer_id: str) -> bool:
        """Whether one of the messages since the previous answer was spoken."""
        asked: set[str] = set()
        for entry in takewhile(lambda e: e.id != answer_id, self.session.entries_of(self.id)):
            if isinstance(entry.body, UserMessage):
                asked.add(entry.body.inbox)
            elif isinstance(entry.body, AssistantMessage) and not entry.body.tool_calls:
                asked.clear()
        return any(item.message.spoken for item in self.conversation.queue if item.id in asked)

    async def _input_of(self, item: Accepted, message: Inbound) -> Input:
        hub = self._hub
        received: list[Content] = []
        for number, attachment in enumerate(item.message.attachments):
            if attachment.kind == "audio":
                continue
            try:
                received += [
                    await attachments.receive(item, number, hub.outbox.channels, hub.config.home)
                ]
            except Undeliverable as error:
                name, reason = scrub(attachment.name), scrub(str(error))
                received += [Text(f"[{name or 'An attachment'} did not arrive: {reason}]")]
                name = name or _("An attachment")
                notice = Reply(_("{name} did not arrive: {reason}", name=name, reason=reason))
                await self.conversation.say(item, f"attachment:{item.id}:{number}", notice)
        before, after = ([Text(scrub(t))] if t else [] for t in (message.context, message.text))
        remarks = [
            message.spoken and spoken.BE_BRIEF,
            message.extension and f"from: an extension\n{SENT_BY}{message.extension}",
            item.id == self.id and self.remark,
        ]
        remark = "\n".join(line for line in remarks if line)
        content = (*before, *received, *after)
        return Input(item.id, content, message.trace, remark, bool(message.extension))


def _not_received(attachment: Attachment) -> str:
    if attachment.kind == "audio":
        return "[A recording that was not heard.]"
    return f"[{attachment.name or 'An attachment'} had not arrived when the turn ended.]"


def _early_end(reply: AssistantMessage) -> str | None:
    match reply.stop_reason:
        case "length":
            return _("The answer was cut off at the model's length limit.")
        case "refusal":
            return _("The model declined to answer.")
        case "cap":
            return _(
                "The answer was cut off to stay under today's spending cap. /budget can raise it."
            )
    return None


def _trace_of(message: Inbound) -> Trace | None:
    if message.trace is not None:
        return message.trace
    if message.sender.role != "owner":
        return Trace.of_guest(message.text)
    return Trace.of_owner(message.text, message.context, outside=bool(message.attachments))
