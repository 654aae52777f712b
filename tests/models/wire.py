"""A server that records requests and plays back bytes, and a conversation to send it."""

import base64
import contextlib
import json
from dataclasses import dataclass

import tomli_w
from aiohttp import web
from pydantic import TypeAdapter

from tau_core import Config
from tau_core.config.schema import RoleConfig
from tau_core.messages import AssistantMessage, Image, Text, ToolCall, ToolResult, UserMessage
from tau_core.models import PROVIDERS
from tau_core.models.base import ModelRequest, ToolSpec
from tau_core.models.roles import RoleModels

KEY = "canary-key-0123456789"
PIXELS = b"\x89PNG\r\n\x1a\n pixels!"
PICTURE = Image("image/png", base64.b64encode(PIXELS).decode())
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = ToolSpec("weather", "Look at the sky.", SCHEMA)
QUESTION = UserMessage((Text("Weather here?"), PICTURE))

# The provider and the path of ``base_url`` for each wire.
WIRES = {
    "chat": ("openai", "/v1"),
    "responses": ("openai", "/v1/responses"),
    "anthropic": ("anthropic", ""),
    "gemini": ("gemini", ""),
    "ollama": ("ollama", ""),
}


def user(text):
    return UserMessage((Text(text),))


def step(*calls):
    """A reply that makes ``calls``, and their results."""
    return [AssistantMessage(calls), *(ToolResult(c.id, c.name, (Text("ok"),)) for c in calls)]


def call(call_id, arguments=None):
    return ToolCall(call_id, "weather", {"city": "Oslo"} if arguments is None else arguments)


def next_request(reply, thinking=None):
    """The request after ``reply``, whose first call gave a picture and whose second failed."""
    first, second = reply.tool_calls
    results = [
        ToolResult(first.id, first.name, (Text("Rain"), PICTURE)),
        ToolResult.error(second, "No such city"),
    ]
    return ModelRequest("Be brief.", [QUESTION, reply, *results], [WEATHER], thinking)


def sse(*events):
    def frame(event):
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        return f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n"

    return _sending("".join(map(frame, events)), "text/event-stream")


def ndjson(*events):
    return _sending("".join(f"{json.dumps(event)}\n" for event in events), "application/x-ndjson")


def whole(body, status=200, headers=None):
    async def answer(_):
        return web.json_response(body, status=status, headers=headers)

    return answer


def _sending(text, content_type):
    async def answer(_):
        return web.Response(text=text, content_type=content_type)

    return answer


@dataclass
class Recorded:
    path: str
    headers: object
    raw: bytes
    client_port: int

    @property
    def body(self):
        return json.loads(self.raw.decode())


class Recorder:
    """Gives every request to ``answer``, an aiohttp handler."""

    def __init__(self):
        self.url = None
        self.answer = None
        self.requests = []
        self.models = []
        self.deltas = []

    async def handle(self, http):
        port = http.transport.get_extra_info("peername")[1]
        self.requests.append(Recorded(http.path_qs, http.headers, await http.read(), port))
        return await self.answer(http)

    def model(self, wire, **settings):
        provider, path = WIRES[wire]
        settings = {"base_url": self.url + path, "api_key_env": "MY_PASS"} | settings
        role = RoleConfig(provider=provider, **settings)
        self.models.append(PROVIDERS[provider](role, {"MY_PASS": KEY}))
        return self.models[-1]

    async def ask(self, model, request=None):
        self.deltas.clear()
        request = request or ModelRequest("Be brief.", [QUESTION], [WEATHER])
        return await model.complete(request, lambda *delta: self.deltas.append(delta))

    def streamed(self, kind):
        return [piece for its_kind, piece in self.deltas if its_kind == kind]

    def assert_last_two_match(self, *headers):
        ours, theirs = self.requests[-2:]
        assert ours.body == theirs.body
        assert ours.path == theirs.path
        for name in headers:
            assert ours.headers[name] == theirs.headers[name]


def assert_fits(body, params_type):
    """``body`` has the SDK's type, and no key that the type does not know."""

    def exhausted(value):  # the SDKs' iterables are validated only when they are read
        if isinstance(value, dict):
            return {key: exhausted(item) for key, item in value.items()}
        is_list = hasattr(value, "__iter__") and not isinstance(value, str)
        return [exhausted(item) for item in value] if is_list else value

    adapter = TypeAdapter(params_type)
    assert exhausted(adapter.validate_python(body)) == body


@contextlib.asynccontextmanager
async def models_for(home, **roles):
    (home / "tau.toml").write_text(tomli_w.dumps({"models": {"roles": roles}}))
    models = RoleModels(Config.load())
    try:
        yield models
    finally:
        await models.close()
