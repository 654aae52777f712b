"""One turn's events as updates, and why it stopped."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from acp import RequestError, schema

from channels.acp import updates
from channels.acp.updates import Update
from hub.events import ApprovalAsked, Done, Event, Moved, Replied, Waiting
from hub.events.progress import Progress
from tau_core.events import ModelEnd, TextDelta, ThinkingDelta, ToolEnd, ToolProgress, ToolStart
from tau_core.language import _

INTERNAL_ERROR = -32603
STEP_LIMIT = "step_limit"  # the failure's code

_EARLY_ENDS: dict[str, schema.StopReason] = {
    "length": "max_tokens",
    "cap": "max_tokens",
    "refusal": "refusal",
}


def joined(events: Iterable[Event]) -> Iterator[Event]:
    """With each run of streamed pieces as one, so that a backlog costs a single frame."""
    for _key, run in groupby(events, lambda event: (event.type, event.turn)):
        first, *rest = run
        if isinstance(first.body, TextDelta | ThinkingDelta):
            more = (e.body.text for e in rest if isinstance(e.body, TextDelta | ThinkingDelta))
            yield first._replace(body=first.body._replace(text=first.body.text + "".join(more)))
        else:
            yield from (first, *rest)


class TurnUpdates:
    def __init__(self) -> None:
        self._progress = Progress()
        self._open_calls: dict[str, str] = {}  # the tool of each, also across a gap
        self._stop_reason: schema.StopReason = "end_turn"

    def show(self, event: Event) -> Iterator[Update]:
        body = event.body
        streamed = self._progress.add(body).strip()
        if streamed and not isinstance(body, Replied | Done):
            yield updates.notice(_("The answer broke off, and starts again."))
        match body:
            case TextDelta():
                yield updates.words(body.text)
            case ThinkingDelta():
                yield updates.thought(body.text)
            case ModelEnd():
                self._stop_reason = _EARLY_ENDS.get(body.stop_reason, "end_turn")
            case ToolStart() | ToolProgress() | ToolEnd():
                yield from self._show_call(f"{event.turn}:{body.id}", body)
            case Replied(markdown=True):
                if unseen := body.text.strip().removeprefix(streamed):
                    yield updates.words(unseen)
            case Replied() if body.code in ("", STEP_LIMIT):  # else ``Waiting`` or an error says it
                if body.file:
                    yield updates.file(body.file, body.name)
                if body.text:
                    yield updates.notice(body.text)
            case Waiting():
                yield updates.notice(_("Waiting: {reason}", reason=body.reason))
            case Moved():
                yield updates.notice(_("The history above has changed. Load the session again."))
            case Done():
                for call in self._open_calls:
                    yield updates.call_news(call, "failed", _("The turn ended first."))

    def call_of(self, approval: ApprovalAsked) -> str:
        """The first open call of that tool, since such calls run in order."""
        return next((call for call, tool in self._open_calls.items() if tool == approval.tool), "")

    def stop_reason(self, done: Done) -> schema.StopReason:
        if done.state == "stopped":
            return "cancelled"
        if done.state == "answered":
            return self._stop_reason
        if done.code == STEP_LIMIT:
            return "max_turn_requests"
        raise RequestError(INTERNAL_ERROR, done.reason)

    def _show_call(self, call: str, body: ToolStart | ToolProgress | ToolEnd) -> Iterator[Update]:
        match body:
            case ToolStart():
                self._open_calls[call] = body.tool
                yield updates.call_start(call, body.tool, body.arguments)
            case ToolProgress() if call in self._open_calls:
                yield updates.call_news(call, "in_progress", body.text)
            case ToolEnd() if self._open_calls.pop(call, None):
                yield updates.call_news(call, "failed" if body.is_error else "completed", body.text)
