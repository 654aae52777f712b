"""Descriptions of the routes that do not carry their own yet."""

from hub.control_api.routes import Route
from hub.control_api.schemas import (
    BYTES,
    EVENTS,
    NUMBER,
    OBJECT,
    TEXT,
    list_of,
    or_null,
    record,
)
from hub.control_api.shapes import Shape


class _Utterance(Shape):
    text: str
    language: str | None = None


_WORKER = record(state=TEXT, detail=TEXT, progress=or_null(NUMBER))
_STATE = record(hearing=_WORKER, speaking=_WORKER)
_LANGUAGE = record({"language": TEXT})
_HEARD = record(text=TEXT, language=TEXT, seconds=NUMBER)
PENDING = [
    Route(
        "GET",
        "/questions",
        "Programs' open questions",
        list_of(record(id=TEXT, text=TEXT, choices=list_of(TEXT))),
    ),
    Route(
        "*",
        "/mcp",
        "MCP over streamable HTTP",
        OBJECT,
        gives=EVENTS,
        body=OBJECT,
        has_own_refusals=True,
    ),
    Route("GET", "/voice", "The state of the speech models", _STATE),
    Route("POST", "/voice/warm", "Load the speech models", _STATE, 202, query=_LANGUAGE),
    Route(
        "POST", "/voice/transcribe", "Turn audio into text", _HEARD, takes=BYTES, query=_LANGUAGE
    ),
    Route("POST", "/voice/synthesize", "Turn text into audio", gives="audio/wav", body=_Utterance),
]
