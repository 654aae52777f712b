"""The hub's speech workers, reached through the control API."""

import asyncio
import json
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from channels.voice import NAME
from channels.voice.speech import Transcript
from channels.voice.worker.audio import RATE, Pcm, encode
from hub.client.api import ApiError, HubClient
from hub.client.services import wait_for_service
from tau_core.concurrency import call_foreign, uninterrupted
from tau_core.home import Home
from tau_core.language import _

TIMEOUT_S = 3600  # a request waits while its model downloads
POLL_S = 0.1

T = TypeVar("T")


class HubSpeech:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._transcribing = asyncio.Lock()

    async def prepare(self, on_progress: Callable[[str], None]) -> None:
        """Return once both models have worked, or raise why one does not."""
        await self._wait_for_service()
        trial = asyncio.gather(self.transcribe(np.zeros(RATE, np.int16)), self.synthesize("1", ""))
        while not (await asyncio.wait([trial], timeout=POLL_S))[0]:
            workers = (await self._request(lambda client: client.get("/voice"))).values()
            on_progress(" · ".join(filter(None, (worker["detail"] for worker in workers))))
        await trial

    async def warm(self) -> None:
        await self._post("/voice/warm", b"")

    async def transcribe(self, pcm: Pcm) -> Transcript:
        """One at a time, so that those cancelled while they wait cost nothing."""
        async with self._transcribing:
            answer = await uninterrupted(self._post("/voice/transcribe", encode(pcm, RATE, "wav")))
        return Transcript(**json.loads(answer))

    async def synthesize(self, text: str, language: str) -> bytes:
        body = json.dumps({"text": text, "language": language})
        return await self._post("/voice/synthesize", body.encode())

    async def _wait_for_service(self) -> None:
        await call_foreign(wait_for_service, self._home, NAME, _("Voice"), temporary_ok=True)

    async def _post(self, path: str, body: bytes) -> bytes:
        return await self._request(lambda client: client.exchange(path, body))

    async def _request(self, call: Callable[[HubClient], T]) -> T:
        try:  # with a new client each time, since the hub may have been replaced
            answer: T = await call_foreign(lambda: call(HubClient(self._home, TIMEOUT_S)))
            return answer
        except ApiError as error:
            if error.status == 404:
                await self._wait_for_service()  # raises why it is gone
            raise
