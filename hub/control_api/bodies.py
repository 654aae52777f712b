"""How large a request's body may be, and a way to take a large one in little memory."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import BinaryIO, cast

from aiohttp import web

from hub.channel import MAX_ATTACHMENT_BYTES
from hub.conversations.intake import TooLarge
from tau_core.errors import StorageError

MAX_BODY_BYTES = MAX_ATTACHMENT_BYTES  # the longest message fits too, however it is escaped
IN_MEMORY_BYTES = 2**20


def limit_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise TooLarge(f"A request can hold at most {MAX_BODY_BYTES // 2**20} MiB.")


@contextlib.asynccontextmanager
async def spooled(request: web.Request, folder: Path) -> AsyncIterator[BinaryIO]:
    """The body as a file without a name, of which a crash leaves nothing."""
    try:
        with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(folder)) as file:
            async for chunk in request.content.iter_any():
                limit_size(file.tell() + len(chunk))
                await asyncio.to_thread(file.write, chunk)
            file.seek(0)
            yield cast(BinaryIO, file)
    except OSError as error:
        raise StorageError(f"Cannot store the file: {error.strerror}.") from None
