"""One connection to the server at a time. Whoever uses it learns at once that it has ended."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Coroutine, Mapping
from ssl import SSLError
from typing import Any

from nats.aio.client import Client
from nats.errors import Error as NatsError

from hub.services.nats.tunnel import make_client
from tau_core.concurrency import cancel_all, wait_for_event
from tau_core.errors import TauError, describe

CONNECT_WITHIN_S = 5
CLOSE_WITHIN_S = 0.2

FAULTS = (NatsError, OSError)  # a timeout is one of the latter


class Offline(TauError):
    pass


class Connection:
    def __init__(self, url: str, env: Mapping[str, str]) -> None:
        self._url = url
        self._env = env
        self.last_fault: Exception | None = None  # the server reports refusals out of band
        self._credentials: dict[str, Any] = {
            name: env.get(f"NATS_{name.upper()}") or None for name in ("token", "user", "password")
        }
        self._client = Client()
        self._is_up = asyncio.Event()

    async def client(self, within_s: float) -> Client:
        await wait_for_event(self._is_up, within_s)
        if not self._is_up.is_set():
            raise Offline("There is no connection to the NATS server.")
        return self._client

    async def use(self, work: Callable[[Client], Coroutine[Any, Any, None]]) -> None:
        """Connect, and run ``work`` until it or the connection fails. Raises ``Offline``."""
        client = self._client = await asyncio.to_thread(make_client, self._url, self._env)
        self.last_fault = None
        lost = asyncio.Event()
        tasks: list[asyncio.Task[Any]] = []
        try:
            await self._connect(client, lost)
            self._is_up.set()
            tasks = [asyncio.create_task(work(client)), asyncio.create_task(lost.wait())]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if client.is_closed:
                raise Offline("The connection to the server was lost.")
            await tasks[0]
        except FAULTS as error:
            raise Offline(f"Cannot use the server: {explain(self.last_fault or error)}") from None
        finally:
            self._is_up.clear()
            await cancel_all(tasks)
            await asyncio.gather(*tasks, return_exceptions=True)
            with contextlib.suppress(*FAULTS):
                async with asyncio.timeout(CLOSE_WITHIN_S):
                    await client.close()

    async def _connect(self, client: Client, lost: asyncio.Event) -> None:
        async def note_fault(error: Exception) -> None:
            self.last_fault = error

        async def note_loss() -> None:
            lost.set()

        # The SDK's own reconnecting would buffer a verb and send it long after it was approved.
        await client.connect(
            self._url,
            name="tau",
            allow_reconnect=False,
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
            connect_timeout=CONNECT_WITHIN_S,
            error_cb=note_fault,
            closed_cb=note_loss,
            **self._credentials,
        )


def explain(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "the server does not answer."
    if isinstance(error, OSError) and not isinstance(error, SSLError) and (error.errno or 0) > 0:
        return f"{os.strerror(error.errno or 0).lower()}."  # its own text has the address
    said = getattr(error, "description", None) or str(error) or describe(error)
    return said.removeprefix("nats: ").strip("'.") + "."
