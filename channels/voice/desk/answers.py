"""The hub's events, turned into what the desk shows and says."""

from collections.abc import Callable

from channels.voice.desk.mouth import Line, Mouth
from channels.voice.sentences import SentenceStream, sentences_of
from hub import events
from hub.channel import MAIN
from hub.client.link import Message
from tau_core.events import ModelEnd, ModelRetry, ModelStart, TextDelta, ToolStart
from tau_core.language import _


class Answers:
    def __init__(self, mouth: Mouth, show: Callable[[str], None], window: str, language: str):
        self.language = language  # in which the owner last spoke
        self.awaited: list[Message] = []
        self.abandoned: list[Message] = []  # until the hub says that they have ended
        # Their tools by their ids, whichever window asked. An extension's question has no tool.
        self.approvals: dict[str, str] = {}
        self._mouth = mouth
        self._show = show
        self._window = window
        self._ui_language = language
        self._stream: SentenceStream | None = None  # only for a call seen from its start
        self._lines: list[Line] = []  # of the model call that is under way
        self._was_streamed = False

    def abandon(self) -> None:
        self.abandoned += self.awaited
        self.awaited = []
        self._void()

    def forget(self, *ids: str) -> None:
        self.awaited = [message for message in self.awaited if message.id not in ids]
        self.abandoned = [message for message in self.abandoned if message.id not in ids]

    def point_to_screen(self) -> None:
        if any(self.approvals.values()):
            text = _("That needs your approval on a screen. I cannot take it by voice.")
        else:
            text = _("A question waits for you on a screen. I cannot take the answer by voice.")
        self._show(text)
        self._mouth.say(sentences_of(text), self._ui_language)

    def attend(self, event: events.Event) -> None:
        if event.conversation != MAIN:
            return
        is_ours = any(message.id and message.id == event.turn for message in self.awaited)
        match body := event.body:
            case events.Disconnected():
                self._void()
            case events.ApprovalAsked():
                self.approvals[body.id] = body.tool
                self._show(body.text)
                if is_ours:
                    self.point_to_screen()
                self._show(_("Answer in `tau chat`, on the web page or in Telegram."))
            case events.ApprovalEnded() if body.id in self.approvals:
                del self.approvals[body.id]
                self._show(body.text)
            case events.Done():
                if is_ours:
                    self._void()
                self.forget(*body.messages)
            case events.Replied() if is_ours or self._is_unasked(event):
                self._reply(body, is_ours)
            case _ if is_ours:
                self._follow(body)

    def _is_unasked(self, reply: events.Event) -> bool:
        """Such as a reminder that was set here."""
        is_late = any(message.id == reply.turn for message in self.abandoned)
        return reply.window == self._window and not is_late

    def _follow(self, event: events.Body) -> None:
        match event:
            case ModelStart() | ModelRetry():
                self._void()
                self._stream = SentenceStream()
            case TextDelta() if self._stream:
                self._lines += self._mouth.say(self._stream.feed(event.text), self.language)
            case ModelEnd() if self._stream:
                self._mouth.say(self._stream.finish(), self.language)
                self._stream, self._lines, self._was_streamed = None, [], True
            case events.Waiting():
                self._void()
            case ToolStart():
                self._show(f"· {event.tool}")

    def _reply(self, reply: events.Replied, is_ours: bool) -> None:
        self._show("\n".join(filter(None, [f"tau: {reply.text}", reply.file])))
        if reply.quiet:
            return
        if not (is_ours and reply.markdown):
            self._mouth.say(sentences_of(reply.text), self._ui_language)
        elif not self._was_streamed:
            self._mouth.say(sentences_of(reply.text), self.language)

    def _void(self) -> None:
        for line in self._lines:
            line.cancel()
        self._stream, self._lines, self._was_streamed = None, [], False
