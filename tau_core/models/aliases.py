"""The nearby models that have turned out to be paid ones behind a gateway.

The file is only a memory of the last answers: without it, the next answer tells again.
"""

import asyncio
import json
from urllib.parse import urlsplit

from tau_core.config.schema import RoleConfig
from tau_core.errors import StorageError, describe
from tau_core.home import Home, write_atomically
from tau_core.hosts import without_login
from tau_core.logs import get_logger
from tau_core.models.progress import Upstream

log = get_logger(__name__)


class Aliases:
    def __init__(self, home: Home) -> None:
        self._file = home.data / "aliases.json"
        self._known: dict[str, Upstream] | None = None
        self._using_file = asyncio.Lock()

    async def find(self, role: RoleConfig) -> Upstream | None:
        return (await self._load()).get(_key(role))

    async def remember(self, role: RoleConfig, upstream: Upstream | None) -> None:
        known = await self._load()
        if known.get(_key(role)) == upstream:
            return
        if upstream:
            known[_key(role)] = upstream
        else:
            del known[_key(role)]
        try:
            async with self._using_file:
                await asyncio.to_thread(write_atomically, self._file, json.dumps(known))
        except (OSError, StorageError) as error:
            log.warning("Cannot note a gateway's model", reason=describe(error))

    async def _load(self) -> dict[str, Upstream]:
        if self._known is None:
            async with self._using_file:
                if self._known is None:
                    self._known = await asyncio.to_thread(self._read)
        return self._known

    def _read(self) -> dict[str, Upstream]:
        try:
            stored = json.loads(self._file.read_bytes())
            return {key: Upstream(*map(str, parts)) for key, parts in stored.items()}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError, AttributeError) as error:
            log.warning("Cannot read the gateways' models", reason=describe(error))
            return {}


def _key(role: RoleConfig) -> str:
    return f"{role.label} at {without_login(urlsplit(role.base_url or '').netloc)}"
