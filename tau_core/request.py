"""What a request has used up or been allowed, for the turn and all its subtasks together."""

from tau_core.sessions.entries import State
from tau_core.turn import Turn

ALLOWED = "request.allowed"


def logged(turn: Turn, name: str) -> list[str]:
    """The values under ``name``, oldest first. They outlast a crash and a compaction."""
    bodies = (entry.body for entry in turn.root.session.entries_of(turn.root.id))
    return [body.value for body in bodies if isinstance(body, State) and body.name == name]


async def log(turn: Turn, name: str, value: str) -> int:
    """Store ``value`` once, and give its place. Calls that run side by side get different ones."""
    if value not in logged(turn, name):
        await turn.root.session.append(turn.root.id, State(name, value))
    return logged(turn, name).index(value)


def is_allowed(turn: Turn, subject: str) -> bool:
    return subject in logged(turn, ALLOWED)


async def allow(turn: Turn, subject: str) -> None:
    await log(turn, ALLOWED, subject)
