"""One turn's events as updates, and why it stopped."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from acp import RequestError, schema

from channels.acp import updates
from channels.acp.updates import Update
from hub.client.link import Event
from tau_core.language import _

INTERNAL_ERROR = -32603

_FAULT_REPORT = re.compile(r"([A-Z]\w+):\w+")  # the id of a reply: the error's class and the turn
_EARLY_ENDS: dict[str, schema.StopReason] = {
    "length": "max_tokens",
    "cap": "max_tokens",
    "refusal": "refusal",
}


def joined(events: Iterable[Event]) -> Iterator[Event]:
    """With each run of streamed pieces as one, so that a backlog costs a single frame."""
    for (kind, _turn), run in groupby(events, lambda event: (event["type"], event.get("turn"))):
        if kind in ("text", "thinking"):
            pieces = list(run)
            yield pieces[0] | {"text": "".join(piece["text"] for piece in pieces)}
        else:
            yield from run


class Transcript:
    def __init__(self) -> None:
        self._streamed: list[str] = []  # of a reply that is not stored yet
        self._open_calls: dict[str, str] = {}  # the tool of each
        self._stop_reason: schema.StopReason = "end_turn"

    def show(self, event: Event) -> Iterator[Update]:
        call = f"{event['turn']}:{event.get('id')}"
        match event["type"]:
            case "text":
                self._streamed.append(event["text"])
                yield updates.words(event["text"])
            case "thinking":
                yield updates.thought(event["text"])
            case "model_start" | "model_retry" if self._take_streamed():
                yield updates.notice(_("The answer broke off, and starts again."))
            case "model_end":
                self._stop_reason = _EARLY_ENDS.get(event["stop_reason"], "end_turn")
            case "tool_start":
                self._open_calls[call] = event["tool"]
                yield updates.call_start(call, event["tool"], event["arguments"])
            case "tool_progress" if call in self._open_calls:
                yield updates.call_news(call, "in_progress", event["text"])
            case "tool_end" if self._open_calls.pop(call, None):
                status: schema.ToolCallStatus = "failed" if event["is_error"] else "completed"
                yield updates.call_news(call, status, event["text"])
            case "reply":
                yield from self._show_reply(event)
            case "waiting":
                yield updates.notice(_("Waiting: {reason}", reason=event["reason"]))
            case "moved":
                yield updates.notice(_("The history above has changed. Load the session again."))
            case "done":
                for call in self._open_calls:
                    yield updates.call_news(call, "failed", _("The turn ended first."))

    def call_of(self, approval: Event) -> str:
        """The first open call of that tool, since such calls run in order."""
        fitting = (call for call, tool in self._open_calls.items() if tool == approval["tool"])
        return next(fitting, "")

    def stop_reason(self, done: Event) -> schema.StopReason:
        if done["state"] == "stopped":
            return "cancelled"
        if done["state"] == "answered" or self._stop_reason == "max_turn_requests":
            return self._stop_reason
        raise RequestError(INTERNAL_ERROR, done["reason"])

    def _show_reply(self, reply: Event) -> Iterator[Update]:
        if reply["markdown"]:
            if unseen := reply["text"].strip().removeprefix(self._take_streamed()):
                yield updates.words(unseen)
            return
        fault = _FAULT_REPORT.fullmatch(reply["id"])
        if fault and fault[1] == "StepLimitReached":
            self._stop_reason = "max_turn_requests"
        elif fault:
            return  # ``waiting`` or the prompt's error says the same
        if reply["file"]:
            yield updates.file(reply["file"], reply["name"])
        if reply["text"]:
            yield updates.notice(reply["text"])

    def _take_streamed(self) -> str:
        streamed, self._streamed = self._streamed, []
        return "".join(streamed).strip()
