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
from hub.programs.turns import WAITING, ProgramTurn, Result
from tau_core.codec import well_formed
from tau_core.sessions.entries import new_id

_STATES = {
    "open": TaskState.TASK_STATE_WORKING,
    "answered": TaskState.TASK_STATE_COMPLETED,
    "stopped": TaskState.TASK_STATE_CANCELED,
    "failed": TaskState.TASK_STATE_FAILED,
    "set_aside": TaskState.TASK_STATE_FAILED,
}
_PROGRESS = {
    "tool_start": "Using {tool}.",
    "approval": "Waiting for the owner to approve {tool}.",
    "waiting": WAITING,
}

Update = TaskStatusUpdateEvent | TaskArtifactUpdateEvent


def as_task(turn: ProgramTurn, result: Result) -> Task:
    answers = [_answer(result.text)] if result.text else []
    status = _status(turn, result.state, result.reason)
    return Task(id=turn.id, context_id=turn.conversation, status=status, artifacts=answers)


async def updates(turn: ProgramTurn) -> AsyncIterator[Update]:
    """The answer as it is written. If that is not how it ends up, it is sent again whole."""
    ids: Json = {"task_id": turn.id, "context_id": turn.conversation}
    pieces: list[str] = []
    kept = 0  # pieces of the model calls before this one

    def chunk(text: str, append: bool, is_last: bool = False) -> Update:
        answer = _answer(text)
        return TaskArtifactUpdateEvent(artifact=answer, append=append, last_chunk=is_last, **ids)

    async for event in turn.events():
        if event.type == "text":
            starts_paragraph = kept > 0 and kept == len(pieces)
            pieces.append(("\n\n" if starts_paragraph else "") + event.data["text"])
            yield chunk(pieces[-1], append=len(pieces) > 1)
        elif event.type == "model_end":
            kept = len(pieces)
        elif event.type in ("model_start", "model_retry") and len(pieces) > kept:
            del pieces[kept:]
            yield chunk("".join(pieces), append=False)
        elif line := _PROGRESS.get(event.type):
            if event.type == "approval" and not event.data["tool"]:  # an extension's question
                line = "Waiting for the owner to answer."
            status = _status(turn, "open", line.format_map(event.data))
            yield TaskStatusUpdateEvent(status=status, **ids)
    result = await turn.so_far()
    if pieces or result.text:
        is_whole = result.text == "".join(pieces)
        yield chunk("" if is_whole else result.text, append=is_whole, is_last=True)
    yield TaskStatusUpdateEvent(status=_status(turn, result.state, result.reason), **ids)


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
