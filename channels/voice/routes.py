"""The voice service's part of the control API. It is imported by the first request."""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from aiohttp import web

from channels.voice.speech import checked_language
from hub.control_api.shapes import Shape, parse

if TYPE_CHECKING:
    from channels.voice.service import VoiceService


class _Utterance(Shape):
    text: str
    language: str | None = None


async def state(voice: "VoiceService", request: web.Request) -> web.Response:
    return web.json_response(voice.speech.state())


async def warm(voice: "VoiceService", request: web.Request) -> web.Response:
    language = checked_language(request.query.get("language", ""))
    voice.in_background(partial(voice.speech.warm_up, language))
    return web.json_response(voice.speech.state(), status=202)


async def transcribe(voice: "VoiceService", request: web.Request) -> web.Response:
    heard = await voice.speech.transcribe(await request.read(), request.query.get("language"))
    return web.json_response(asdict(heard))


async def synthesize(voice: "VoiceService", request: web.Request) -> web.Response:
    asked = parse(_Utterance, await request.read())
    sound = await voice.speech.synthesize(asked.text, asked.language)
    return web.Response(body=sound, content_type="audio/wav")
