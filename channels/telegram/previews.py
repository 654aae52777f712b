"""What a chat sees while a turn runs: typing, the text so far, and how its tools are doing."""

import asyncio
import contextlib
import time
import zlib
from collections.abc import Iterator

from channels.telegram import NAME
from channels.telegram.chats import Chats
from channels.telegram.pacing import Pacer, is_group
from channels.telegram.parts import messages_of
from channels.telegram.placeholder import Placeholder, reporting_floods
from channels.telegram.styled import MAX_ENTITIES, MAX_TEXT_UNITS, clean, clip, is_blank, units
from hub.channel import Address, RetryLater, Undeliverable
from hub.events import Event
from hub.handle import HubHandle
from tau_core.messages import Json

QUIET_S = 0.7  # a turn that ends sooner costs no call but its reply
TICK_S = 0.2
TYPING_LASTS_S = 4.5
DRAFT_LASTS_S = 20
RETRY_S = 2
TAIL_CHARS = 3000
PROGRESS_UNITS = 1000
PROGRESS_LINES = 10  # of one call, such as one for each subtask
PROGRESS_LINE_CHARS = 120
MAX_REFUSALS = 3  # in a row; then the turn shows only typing


class Previews:
    def __init__(self, hub: HubHandle, chats: Chats) -> None:
        self._hub = hub
        self._chats = chats
        self._pacer = Pacer()
        self._by_turn: dict[str, _Preview] = {}

    def on_event(self, event: Event) -> None:
        if event.type in ("done", "waiting"):
            if ended := self._by_turn.pop(event.turn, None):
                ended.close()
        elif preview := self._by_turn.get(event.turn):
            preview.follow(event)
        elif (
            event.type in ("turn_start", "model_start", "text", "tool_start")
            and event.address
            and event.address.channel == NAME
        ):
            preview = _Preview(self._hub, self._chats, self._pacer, event.address, event.turn)
            self._by_turn[event.turn] = preview
            preview.follow(event)

    @contextlib.contextmanager
    def giving_way(self, address: Address, at_once: bool) -> Iterator[None]:
        """Abandon any preview call to this chat, and make none while a text is sent.

        An upload can take minutes, so previews go on until it ends.
        """
        if not at_once:
            yield
        for preview in self._by_turn.values():
            if preview.address.chat == address.chat:
                preview.interrupt()
        with self._pacer.replying(address.chat):
            if at_once:
                yield

    def close(self) -> None:
        while self._by_turn:
            self._by_turn.popitem()[1].interrupt(resume=False)


class _Preview:
    def __init__(
        self, hub: HubHandle, chats: Chats, pacer: Pacer, address: Address, turn: str
    ) -> None:
        self.address = address
        self._hub = hub
        self._chats = chats
        self._pacer = pacer
        self._draft_id = zlib.crc32(turn.encode()) // 2 or 1
        self._text = ""
        self._progress: dict[str, str] = {}  # of the calls that are running, by id
        self._working = asyncio.Event()  # clear while the turn ends or waits for an approval
        self._working.set()
        self._refusals = 0
        self._shown = ("", "")
        self._shown_until = self._typing_until = 0.0
        self._placeholder: Placeholder | None = None
        self._task: asyncio.Task[None] | None = None
        self._timer = asyncio.get_running_loop().call_later(QUIET_S, self._begin)

    def follow(self, event: Event) -> None:
        data = event.data
        match event.type:
            case "text":
                self._text = (self._text + data["text"])[-TAIL_CHARS:]
            case "model_start" | "model_retry":
                self._text = ""
                self._progress.clear()
                self._working.set()
            case "tool_start" | "tool_progress":
                self._progress[data["id"]] = _progress_of(data["tool"], data.get("text", ""))
                self._working.set()
            case "tool_end":
                self._progress.pop(data["id"], None)
            case "approval_end":
                self._working.set()
            case "model_end" | "approval":
                self._working.clear()
            case "reply" if data.get("markdown"):
                self._text = ""
                self._discard_placeholder()

    def interrupt(self, resume: bool = True) -> None:
        self._shown_until = self._typing_until = 0  # a message ends both the draft and typing
        if not resume:
            self._timer.cancel()
        if self._task:
            self._task.cancel()
            self._task = None
            if resume:
                self._timer = asyncio.get_running_loop().call_later(QUIET_S, self._begin)

    def close(self) -> None:
        self.interrupt(resume=False)
        self._discard_placeholder()

    def _discard_placeholder(self) -> None:
        if self._placeholder:
            self._placeholder.discard()
            self._placeholder = None

    def _begin(self) -> None:
        self._task = self._hub.spawn(self._run())

    async def _run(self) -> None:
        while True:
            await self._working.wait()
            try:
                async with reporting_floods(self._hub, self.address):
                    await self._keep_typing()
                    await self._keep_content_current()
            except RetryLater:
                await asyncio.sleep(RETRY_S)
            except Undeliverable:
                self._refusals += 1
            await asyncio.sleep(TICK_S)

    async def _keep_typing(self) -> None:
        has_draft = self._shown_until > time.monotonic() and not is_group(self.address.chat)
        if self._typing_until < time.monotonic() and not has_draft and self._may_call():
            self._typing_until = time.monotonic() + TYPING_LASTS_S
            self._pacer.count_action(self.address.chat)
            await self._chats.call("sendChatAction", self.address, action="typing")

    async def _keep_content_current(self) -> None:
        wanted = (self._text.strip(), "\n".join(self._progress.values()))
        fading = self._shown_until < time.monotonic() and not is_group(self.address.chat)
        is_due = (wanted != self._shown or fading) and not all(map(is_blank, wanted))
        if is_due and self._refusals < MAX_REFUSALS and self._may_call():
            await self._show(_frame(*wanted))
            self._refusals = 0
            self._shown, self._shown_until = wanted, time.monotonic() + DRAFT_LASTS_S

    def _may_call(self) -> bool:
        is_free = self._pacer.allows(self.address.chat) and not self._hub.held_for(self.address)
        return is_free and self._working.is_set()

    async def _show(self, frame: Json) -> None:
        if not is_group(self.address.chat):
            self._pacer.count_draft(self.address.chat)
            # No ``can_stop``: on Android it replaces the send button, so nobody could steer.
            draft = frame | {"draft_id": self._draft_id}
            await self._chats.call("sendMessageDraft", self.address, **draft)
            return
        self._pacer.count_message(self.address.chat)
        self._placeholder = self._placeholder or Placeholder(self._hub, self._chats, self.address)
        await self._placeholder.show(frame)


def _progress_of(tool: str, report: str) -> str:
    lines = [" ".join(line.split()) for line in clean(report).splitlines() if line.strip()]
    shown = [line[:PROGRESS_LINE_CHARS] for line in lines[-PROGRESS_LINES:]]
    if not shown:
        return f"{tool}…"
    return f"{tool}: {shown[0]}" if len(shown) == 1 else "\n".join([f"{tool}:", *shown])


def _frame(text: str, progress: str) -> Json:
    """The end of ``text`` above ``progress``, which stands alone if both do not fit."""
    nothing: Json = {"text": "", "entities": []}
    frame = [nothing, *messages_of(clean(text), markdown=True)][-1]
    if not (below := clip(clean(progress), PROGRESS_UNITS)):
        return frame
    if units(f"{frame['text']}\n\n{below}") > MAX_TEXT_UNITS:
        frame = nothing
    above = f"{frame['text']}\n\n" if frame["text"] else ""
    quiet = {"type": "italic", "offset": units(above), "length": units(below)}
    return {"text": above + below, "entities": [*frame["entities"][: MAX_ENTITIES - 1], quiet]}
