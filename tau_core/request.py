"""What a request has used up or been allowed, for the turn and all its subtasks together."""

from tau_core.grants import Grant, Subject
from tau_core.sessions.entries import State
from tau_core.turn import Turn

GRANTED = "request.allowed"


def logged(turn: Turn, name: str) -> list[str]:
    """The values under ``name``, oldest first. They outlast a crash and a compaction."""
    bodies = (entry.body for entry in turn.root.session.entries_of(turn.root.id))
    return [body.value for body in bodies if isinstance(body, State) and body.name == name]


async def log(turn: Turn, name: str, value: str) -> int:
    """Store ``value`` once, and give its place. Calls that run side by side get different ones."""
    if value not in logged(turn, name):
        await turn.root.session.append(turn.root.id, State(name, value))
    return logged(turn, name).index(value)


async def grant_for(turn: Turn, key: str, subject: Subject) -> Grant | None:
    """The grant that the call ``key`` holds for ``subject``. Guests and programs hold none."""
    if not turn.caller.may("approve"):
        return None
    is_for_request = str(subject) in logged(turn, GRANTED)
    return await turn.root.find_grant(key, subject, is_for_request)


async def grant(turn: Turn, subject: Subject) -> None:
    """Until the request ends."""
    await log(turn, GRANTED, str(subject))
