"""A record of each running command, from which the next hub can clean up after a crash."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

from tau_core.concurrency import cancel_all, uninterrupted
from tau_core.home import Home

PULSE_S = 1


def records_of(home: Home) -> list[Path]:
    """The time of each is the last at which its command was known to run."""
    return [*_folder_of(home).glob("*.json")]


@contextlib.asynccontextmanager
async def noting(home: Home, text: str) -> AsyncIterator[None]:
    record = _folder_of(home) / f"{os.urandom(8).hex()}.json"
    pulse = asyncio.create_task(_keep_touching(record))
    try:
        await uninterrupted(asyncio.to_thread(_write, record, text))
        yield
    finally:
        await uninterrupted(_remove(record, pulse))


def _folder_of(home: Home) -> Path:
    return home.data / "cache/commands"


def _write(record: Path, text: str) -> None:
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_text(text)


async def _keep_touching(record: Path) -> None:
    while True:
        await asyncio.sleep(PULSE_S)
        await asyncio.to_thread(_touch, record)


def _touch(record: Path) -> None:
    """Only here is it flushed to the disk, so that a quick command stays quick."""
    with contextlib.suppress(OSError), record.open("rb") as file:
        os.utime(record)
        os.fsync(file)


async def _remove(record: Path, pulse: asyncio.Task[None]) -> None:
    await cancel_all([pulse])
    with contextlib.suppress(OSError):
        await asyncio.to_thread(record.unlink)
