"""A conversation that a program did not name is deleted with its last message in the journal."""

import asyncio
import contextlib
import re
import secrets
from typing import TYPE_CHECKING

from hub.channel import GUESTS
from hub.journal import inbox
from hub.journal.pruning import EVERY_S, FIRST_RUN_AFTER_S
from tau_core.errors import StorageError
from tau_core.sessions.store import (
    delete_sessions,
)

if TYPE_CHECKING:
    from hub.core import Hub

_UNNAMED = re.compile(rf"{GUESTS}[^:]+:[^:]+:unnamed-[0-9a-f]{{24}}")


def unnamed_conversation() -> str:
    """For ``ProgramTurns.start``. It lasts while the journal keeps one of its messages."""
    return f"unnamed-{secrets.token_hex(12)}"


async def forget_unnamed_forever(hub: "Hub") -> None:
    await asyncio.sleep(FIRST_RUN_AFTER_S)
    while True:
        with contextlib.suppress(StorageError):  # the next run tries again
            await _forget_unnamed(hub)
        await asyncio.sleep(EVERY_S)


async def _forget_unnamed(hub: "Hub") -> None:
    recent = await hub.journal.read(inbox.conversations)

    def is_over(name: str) -> bool:
        is_in_use = name in recent or hub.conversations.is_open(name)
        return bool(_UNNAMED.fullmatch(name)) and not is_in_use

    await delete_sessions(hub.agent.store, is_over)
