"""A program's turn as A2A tells it. A task is a message in the journal, and nothing besides."""

from collections.abc import AsyncIterator

from a2a.types import (
    Artifact,
    Message,
    Part,
    Role,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatus,
    TaskStatusUpdateEvent,
)

from hub.channel import Json
from hub.events import ApprovalAsked, Body, Done, Waiting
from hub.events.progress import Progress
from hub.programs.turns import WAITING, ProgramTurn, Result
from tau_core.codec import well_formed
from tau_core.events import ModelEnd, TextDelta, ToolStart
from tau_core.sessions.entries import new_id

_STATES = {
    "open": TaskState.TASK_STATE_WORKING,
    "answered": TaskState.TASK_STATE_COMPLETED,
    "stopped": TaskState.TASK_STATE_CANCELED,
    "failed": TaskState.TASK_STATE_FAILED,
    "set_aside": TaskState.TASK_STATE_FAILED,
}

Update = TaskStatusUpdateEvent | TaskArtifactUpdateEvent


def as_task(turn: ProgramTurn, result: Result) -> Task:
    answers = [_answer(result.text)] if result.text else []
    status = _status(turn, result.state, result.reason)
    return Task(id=turn.id, context_id=turn.conversation, status=status, artifacts=answers)


async def updates(turn: ProgramTurn) -> AsyncIterator[Update]:
    """The answer as it is written. If that is not how it ends up, it is sent again whole."""
    ids: Json = {"task_id": turn.id, "context_id": turn.conversation}
    progress = Progress()
    kept = ""  # what the model calls before this one wrote

    def written() -> str:
        return "\n\n".join(filter(None, [kept, progress.draft]))

    def chunk(text: str, append: bool, is_last: bool = False) -> Update:
        answer = _answer(text)
        return TaskArtifactUpdateEvent(artifact=answer, append=append, last_chunk=is_last, **ids)

    async for event in turn.events():
        body = event.body
        if isinstance(body, TextDelta):
            gap = "\n\n" if kept and not progress.pieces else ""
            yield chunk(gap + body.text, append=bool(kept or progress.pieces))
        if isinstance(body, ModelEnd):
            kept, progress = written(), Progress()
        elif not isinstance(body, Done) and progress.add(body):
            yield chunk(kept, append=False)
        if remark := _remark_on(body):
            yield TaskStatusUpdateEvent(status=_status(turn, "open", remark), **ids)
    result = await turn.so_far()
    if written() or result.text:
        is_whole = result.text == written()
        yield chunk("" if is_whole else result.text, append=is_whole, is_last=True)
    yield TaskStatusUpdateEvent(status=_status(turn, result.state, result.reason), **ids)


def _remark_on(event: Body) -> str:
    match event:
        case ToolStart():
            return f"Using {event.tool}."
        case ApprovalAsked(tool=""):  # an extension's question
            return "Waiting for the owner to answer."
        case ApprovalAsked():
            return f"Waiting for the owner to approve {event.tool}."
    return WAITING if isinstance(event, Waiting) else ""


def _answer(text: str) -> Artifact:
    return Artifact(artifact_id="answer", parts=[Part(text=well_formed(text))])


def _status(turn: ProgramTurn, state: str, remark: str) -> TaskStatus:
    if not remark:
        return TaskStatus(state=_STATES[state])
    message = Message(
        message_id=new_id(),
        task_id=turn.id,
        context_id=turn.conversation,
        role=Role.ROLE_AGENT,
        parts=[Part(text=well_formed(remark))],
    )
    return TaskStatus(state=_STATES[state], message=message)
