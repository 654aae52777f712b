"""A conversation that a program did not name is deleted with its last message in the journal."""

import re
import secrets

from hub.channel import GUESTS
from hub.conversations.intake import Conversations
from hub.journal import Journal, inbox
from tau_core.sessions.store import SessionStore, delete_sessions

_UNNAMED = re.compile(rf"{GUESTS}[^:]+:[^:]+:unnamed-[0-9a-f]{{24}}")


def unnamed_conversation() -> str:
    """For ``ProgramTurns.start``. It lasts while the journal keeps one of its messages."""
    return f"unnamed-{secrets.token_hex(12)}"


async def forget_unnamed(
    journal: Journal, store: SessionStore, conversations: Conversations
) -> None:
    recent = await journal.read(inbox.conversations)

    def is_over(name: str) -> bool:
        is_in_use = name in recent or conversations.is_open(name)
        return bool(_UNNAMED.fullmatch(name)) and not is_in_use

    await delete_sessions(store, is_over)
