"""Recordings on their way in, and answers that should be read aloud. A service does the work."""

import asyncio
from dataclasses import replace
from itertools import takewhile
from pathlib import PurePath
from typing import Any

from hub.channel import Inbound, Reply, Undeliverable
from hub.conversations.conversation import Conversation
from hub.conversations.turn import HubTurn, TurnHooks
from hub.delivery import attachments
from hub.delivery.outbox import Outbox
from hub.journal.inbox import Accepted
from hub.lifecycle import Services
from tau_core.concurrency import cancel_all
from tau_core.errors import StorageError, TauError
from tau_core.home import Home
from tau_core.language import _
from tau_core.messages import AssistantMessage, UserMessage
from tau_core.secrets import scrub
from tau_core.text import clip

SERVICE = "voice"
SHOWN_CHARS = 3500  # of a transcript; the model gets all of it
BE_BRIEF = (
    "spoken: this was said aloud and may be misheard. The answer may be read aloud, so keep it "
    "to a few plain sentences, without lists, tables or links, unless more is asked for."
)


class Speech(TurnHooks):
    def __init__(self, home: Home, outbox: Outbox, services: Services) -> None:
        self._home = home
        self._outbox = outbox
        self._services = services

    async def on_input(self, turn: HubTurn, item: Accepted, message: Inbound) -> Inbound | None:
        if not any(attachment.kind == "audio" for attachment in message.attachments):
            return message
        listener = Listener(self._home, self._outbox, self._services, turn.conversation)
        if await listener.is_wordless(item):
            turn.unreadable.add(item.id)
            return None
        return await listener.in_words(item)

    def remark_on(self, message: Inbound) -> str:
        return BE_BRIEF if message.spoken else ""

    async def after_answer(self, turn: HubTurn, entry_id: str, text: str) -> None:
        """Queue a voice note behind the text, if the chat wants one."""
        address = turn.address
        if getattr(self._outbox.channels.get(address.channel), "speaks", False):
            voice, was_spoken = (
                await _voice_service(self._services),
                _was_asked_aloud(turn, entry_id),
            )
            if voice and (note := await voice.note_for(text, address, was_spoken)):
                await self._outbox.post(f"{entry_id}:voice", address, note, turn.id)


class Listener:
    """Transcribes the recordings of one turn, and shows the sender what was heard."""

    def __init__(
        self, home: Home, outbox: Outbox, services: Services, conversation: Conversation
    ) -> None:
        self._home = home
        self._outbox = outbox
        self._services = services
        self._conversation = conversation
        self._heard: dict[tuple[str, int], str] = {}
        self._audio: dict[tuple[str, int], bytes] = {}

    async def is_wordless(self, item: Accepted) -> bool:
        """Whether ``item`` is just a recording, from which no words came."""
        message, files = item.message, item.message.attachments
        if message.text.strip() or not files or files[0].kind != "audio" or _is_kept(message, 0):
            return False
        return not await self._words_in(item, 0)

    async def in_words(self, item: Accepted) -> Inbound:
        """The message with transcripts in place of its recordings."""
        message = item.message
        text, context = [message.text], [message.context]
        for number, attachment in enumerate(message.attachments):
            if attachment.kind != "audio":
                continue
            words = await self._words_in(item, number)
            if not words:
                context.append("A recording came with this message, but gave no words.")
            elif _is_own_words(message, number):
                text.insert(0, words)
            else:
                context.append(f"Transcript of {attachment.name or 'a recording'}:\n> {words}")
            if _is_kept(message, number):
                context.append(await self._save(item, number))
        return replace(
            message,
            text="\n\n".join(filter(None, text)),
            context="\n\n".join(filter(None, context)),
            attachments=tuple(other for other in message.attachments if other.kind != "audio"),
        )

    async def _words_in(self, item: Accepted, number: int) -> str:
        """Empty if there are none, in which case the sender has been told why."""
        if (item.id, number) not in self._heard:
            words, key, notice = "", "unheard", _("I heard nothing.")
            try:
                words = scrub(await self._transcribe(item, number))
            except StorageError:
                raise
            except TauError as error:
                notice = scrub(_("I could not listen to that. {error}", error=error))
            if words:
                key, notice = "heard", f"🎤 {clip(words, SHOWN_CHARS)}"
            await self._conversation.say(item, f"{key}:{item.id}:{number}", Reply(notice))
            self._heard[item.id, number] = words
        return self._heard[item.id, number]

    async def _transcribe(self, item: Accepted, number: int) -> str:
        message = item.message
        voice = await _voice_service(self._services)
        if not voice:
            raise Undeliverable(_why_absent(self._services, message))
        try:
            audio = await self._download(item, number)
        except Undeliverable as error:
            raise Undeliverable(_("It did not arrive: {error}", error=error)) from None
        spoken_at = message.address if _is_own_words(message, number) else None
        apology = asyncio.create_task(self._explain_wait(item, voice.awaits_download))
        try:
            return str(await voice.hear(audio, spoken_at, message.sender.may("see_faults")))
        finally:
            await cancel_all([apology])

    async def _explain_wait(self, item: Accepted, download: asyncio.Event) -> None:
        await download.wait()
        notice = _("I am downloading the speech model, which is done once. Then I will listen.")
        await self._conversation.say(item, f"download:{item.id}", Reply(notice))

    async def _save(self, item: Accepted, number: int) -> str:
        """Return what the model is told of it."""
        try:
            audio = await self._download(item, number)
            return await attachments.save(item, number, audio, self._home)
        except Undeliverable as error:
            return f"[The file was not saved: {error}]"

    async def _download(self, item: Accepted, number: int) -> bytes:
        if (item.id, number) not in self._audio:
            channels, home = self._outbox.channels, self._home
            self._audio[item.id, number] = await attachments.download(item, number, channels, home)
        return self._audio[item.id, number]


def switched_off() -> str:
    return _(
        "Voice is switched off. Add 'voice' to [components.hub] services in tau.toml, "
        "then run `tau hub reload`."
    )


def _was_asked_aloud(turn: HubTurn, answer_id: str) -> bool:
    """Whether one of the messages since the previous answer was spoken."""
    asked: set[str] = set()
    for entry in takewhile(lambda e: e.id != answer_id, turn.session.entries_of(turn.id)):
        if isinstance(entry.body, UserMessage):
            asked.add(entry.body.inbox)
        elif isinstance(entry.body, AssistantMessage) and not entry.body.tool_calls:
            asked.clear()
    return any(item.message.spoken for item in turn.conversation.queue if item.id in asked)


def _is_kept(message: Inbound, number: int) -> bool:
    """A recording with a file's name is also a file, whether or not it holds any words."""
    has_file_name = bool(PurePath(message.attachments[number].name).suffix)
    return has_file_name and message.sender.may("use_private_data")


def _is_own_words(message: Inbound, number: int) -> bool:
    """Whether that recording is the sender speaking, and not one that was passed on."""
    return message.spoken and number == 0


async def _voice_service(services: Services) -> Any:
    for slot in list(services.slots):
        if slot.name == SERVICE:
            await slot.tried.wait()  # a recovered message may be ahead of it
    return services.find(SERVICE)


def _why_absent(services: Services, message: Inbound) -> str:
    if not message.sender.may("see_faults"):
        return _("Voice is not set up here.")
    return next((s.reason for s in services.slots if s.name == SERVICE), switched_off())
