"""What the subtasks of one call are doing, for the windows and for ``tau why``."""

from hub.delivery.trail import LINE_CHARS, line_for
from hub.services.delegation.orders import TOOL
from hub.services.delegation.subtask import Subtask
from tau_core.codec import well_formed
from tau_core.events import AgentEvent, ToolProgress, ToolStart
from tau_core.language import _
from tau_core.secrets import scrub
from tau_core.text import clip
from tau_core.tools.tool import ToolContext

STATE_CHARS = 50


class Board:
    def __init__(self, context: ToolContext) -> None:
        self._turn = context.turn
        self._call = context.call.id if context.call else ""
        self._lines: dict[int, str] = {}

    def watch(self, subtask: Subtask, event: AgentEvent) -> None:
        if step := line_for(event):
            state = (
                _("using {tool}", tool=event.tool)
                if isinstance(event, ToolStart)
                else _("thinking")
            )
            self.show(subtask, state, step)

    def set(self, subtask: Subtask, state: str) -> None:
        state = clip(" ".join(scrub(well_formed(state)).split()), STATE_CHARS)
        self._lines[subtask.number] = f"{subtask.title}: {state}"

    def show(self, subtask: Subtask, state: str, step: str) -> None:
        self.set(subtask, state)
        step = _("subtask {number}: {step}", number=subtask.number, step=step)
        step = clip(scrub(well_formed(step)), LINE_CHARS)
        self._turn.emit(ToolProgress(self._call, TOOL, "\n".join(self._lines.values()), step))
