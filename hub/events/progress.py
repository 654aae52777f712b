"""How far a turn has got, folded from its events. Windows draw this."""

from typing import Literal

from hub import events
from tau_core import events as agent

THOUGHT_CHARS = 400

Phase = Literal[
    "idle", "thinking", "writing", "retrying", "summarising", "using_tools", "asking", "waiting"
]


class Progress:
    def __init__(self) -> None:
        self.turn = ""  # that ``follow`` last saw at work
        self.phase: Phase = "idle"
        self.pieces: list[str] = []  # of the reply that is being written; a retry voids them
        self.thought = ""  # the end of what the model is thinking
        self.reason = ""  # for retrying or waiting
        self.calls: dict[str, agent.ToolProgress] = {}  # those that are running, by id
        self._draft, self._joined = "", 0  # so that no piece is joined twice

    @property
    def draft(self) -> str:
        self._draft += "".join(self.pieces[self._joined :])
        self._joined = len(self.pieces)
        return self._draft

    def follow(self, event: events.Event) -> str:
        """``add``, for a whole conversation, where a command may overtake the running turn."""
        if isinstance(event.body, agent.AgentEvent | events.TurnStart | events.Waiting):
            self.turn = event.turn
        is_ours = event.turn == self.turn or isinstance(event.body, events.Disconnected)
        return self.add(event.body) if is_ours else ""

    def add(self, event: events.Body) -> str:
        """Take an event of the turn. Return the draft that it replaces or voids, if any."""
        match event:
            case agent.TextDelta():
                self.phase = "writing"
                self.pieces.append(event.text)
            case agent.ThinkingDelta():
                self.phase = "writing" if self.pieces else "thinking"
                self.thought = (self.thought + event.text)[-THOUGHT_CHARS:]
            case events.TurnStart() | agent.ModelStart():
                return self._start("thinking")
            case agent.ModelRetry():
                return self._start("retrying", event.reason)
            case events.Waiting():
                return self._start("waiting", event.reason)
            case agent.Summarising():
                return self._start("summarising")
            case events.Done() | events.Disconnected():
                return self._start("idle")
            case agent.ModelEnd():
                self.phase = "idle"
            case events.Replied(markdown=True):
                return self._end_draft()
            case agent.ToolStart():
                self.add(agent.ToolProgress(event.id, event.tool, ""))
            case agent.ToolProgress():
                self.phase, self.calls[event.id] = "using_tools", event
            case agent.ToolEnd():
                self.calls.pop(event.id, None)
            case events.ApprovalAsked():
                self.phase = "asking"
            case events.ApprovalEnded() if self.phase == "asking":
                self.phase = "using_tools"
        return ""

    def _start(self, phase: Phase, reason: str = "") -> str:
        self.phase, self.reason, self.thought, self.calls = phase, reason, "", {}
        return self._end_draft()

    def _end_draft(self) -> str:
        draft = self.draft
        self.pieces, self._draft, self._joined = [], "", 0
        return draft
