"""How far a turn has got, folded from its events. Windows draw this."""

from typing import Literal

from hub.events import ApprovalAsked, ApprovalEnded, Body, Done, Replied, TurnStart, Waiting
from tau_core.events import (
    ModelEnd,
    ModelRetry,
    ModelStart,
    Summarising,
    TextDelta,
    ThinkingDelta,
    ToolEnd,
    ToolProgress,
    ToolStart,
)

THOUGHT_CHARS = 400

Phase = Literal[
    "idle", "thinking", "writing", "retrying", "summarising", "using_tools", "asking", "waiting"
]


class Progress:
    def __init__(self) -> None:
        self.phase: Phase = "idle"
        self.pieces: list[str] = []  # of the reply that is being written; a retry voids them
        self.thought = ""  # the end of what the model is thinking
        self.reason = ""  # for retrying or waiting
        self.calls: dict[str, ToolProgress] = {}  # those that are running, by id

    @property
    def draft(self) -> str:
        return "".join(self.pieces)

    def add(self, event: Body) -> None:
        match event:
            case TextDelta():
                self.phase = "writing"
                self.pieces.append(event.text)
            case ThinkingDelta():
                self.thought = (self.thought + event.text)[-THOUGHT_CHARS:]
            case TurnStart() | ModelStart():
                self._start("thinking")
            case ModelRetry():
                self._start("retrying", event.reason)
            case Waiting():
                self._start("waiting", event.reason)
            case Summarising():
                self._start("summarising")
            case Done():
                self._start("idle")
            case ModelEnd():
                self.phase = "idle"
            case Replied(markdown=True):
                self.pieces = []
            case ToolStart():
                self.phase = "using_tools"
                self.calls[event.id] = ToolProgress(event.id, event.tool, "")
            case ToolProgress():
                self.phase, self.calls[event.id] = "using_tools", event
            case ToolEnd():
                self.calls.pop(event.id, None)
            case ApprovalAsked():
                self.phase = "asking"
            case ApprovalEnded() if self.phase == "asking":
                self.phase = "using_tools"

    def _start(self, phase: Phase, reason: str = "") -> None:
        self.phase, self.reason, self.thought = phase, reason, ""
        self.pieces, self.calls = [], {}
