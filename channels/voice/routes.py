"""The voice service's part of the control API."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING

from aiohttp import web

from channels.voice import SpeechUnavailable
from hub.control_api.routes import Route
from hub.control_api.schemas import BYTES, NUMBER, TEXT, or_null, record
from hub.control_api.shapes import Shape, parse
from tau_core.secrets import scrub

if TYPE_CHECKING:
    from channels.voice.speech import Speech

_WORKER = record(state=TEXT, detail=TEXT, progress=or_null(NUMBER))
_STATE = record(hearing=_WORKER, speaking=_WORKER)
_LANGUAGE = record({"language": TEXT})
_HEARD = record(text=TEXT, language=TEXT, seconds=NUMBER)


class _Utterance(Shape):
    text: str
    language: str | None = None


@dataclass(frozen=True)
class VoiceRoutes:
    load_speech: Callable[[], "Speech"]
    in_background: Callable[[Callable[[], Awaitable[None]]], None]

    @Route("GET", "/voice", "The state of the speech models", _STATE)
    async def state(self, request: web.Request) -> web.Response:
        with self._speech() as speech:
            return web.json_response(speech.state())

    @Route("POST", "/voice/warm", "Load the speech models", _STATE, 202, query=_LANGUAGE)
    async def warm(self, request: web.Request) -> web.Response:
        from channels.voice.speech import checked_language

        language = checked_language(request.query.get("language", ""))
        with self._speech() as speech:
            self.in_background(partial(speech.warm_up, language))
            return web.json_response(speech.state(), status=202)

    @Route(
        "POST", "/voice/transcribe", "Turn audio into text", _HEARD, takes=BYTES, query=_LANGUAGE
    )
    async def transcribe(self, request: web.Request) -> web.Response:
        with self._speech() as speech:
            heard = await speech.transcribe(await request.read(), request.query.get("language"))
        return web.json_response(asdict(heard))

    @Route("POST", "/voice/synthesize", "Turn text into audio", gives="audio/wav", body=_Utterance)
    async def synthesize(self, request: web.Request) -> web.Response:
        asked = parse(_Utterance, await request.read())
        with self._speech() as speech:
            sound = await speech.synthesize(asked.text, asked.language)
        return web.Response(body=sound, content_type="audio/wav")

    @contextmanager
    def _speech(self) -> Iterator["Speech"]:
        try:
            yield self.load_speech()
        except SpeechUnavailable as error:
            raise web.HTTPServiceUnavailable(text=scrub(str(error))) from None
