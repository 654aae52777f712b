"""A small durable store of JSON values, one for each service."""

import json
from sqlite3 import Connection
from typing import Any

from hub.journal import Journal
from tau_core.codec import Codec

_VALUE: Codec[Any] = Codec(Any)
_LAST_CHARACTER = "\U0010ffff"


class StateStore:
    def __init__(self, journal: Journal, owner: str) -> None:
        self._journal = journal
        self._owner = owner

    async def get(self, key: str) -> Any:
        """``None`` if there is no such key."""
        return (await self._between(key, key)).get(key)

    async def items(self, prefix: str = "") -> dict[str, Any]:
        return await self._between(prefix, prefix + _LAST_CHARACTER)

    async def keys(self, prefix: str = "") -> list[str]:
        """Unlike ``items``, this works even if a value is damaged."""
        return list(await self.texts(prefix))

    async def texts(self, prefix: str = "") -> dict[str, str]:
        """The values as they are stored."""
        return await self._journal.read(records, self._owner, prefix, prefix + _LAST_CHARACTER)

    async def set(self, key: str, value: object) -> None:
        await self._journal.write(put, self._owner, key, value)

    async def delete(self, key: str) -> None:
        await self._journal.write(_delete, self._owner, key)

    async def _between(self, first: str, last: str) -> dict[str, Any]:
        return await self._journal.read(_select, self._owner, first, last)


def put(db: Connection, owner: str, key: str, value: object) -> None:
    db.execute("REPLACE INTO state VALUES (?, ?, ?)", (owner, key, json.dumps(value)))


def records(
    db: Connection, owner: str, first: str = "", last: str = _LAST_CHARACTER
) -> dict[str, str]:
    """The values as they are stored, by key."""
    query = "SELECT key, value FROM state WHERE owner = ? AND key BETWEEN ? AND ?"
    return dict(db.execute(query, (owner, first, last)))


def _delete(db: Connection, owner: str, key: str) -> None:
    db.execute("DELETE FROM state WHERE owner = ? AND key = ?", (owner, key))


def _select(db: Connection, owner: str, first: str, last: str) -> dict[str, Any]:
    found = records(db, owner, first, last).items()
    return {key: _VALUE.decode(value, f"The record '{key}' of {owner}") for key, value in found}
