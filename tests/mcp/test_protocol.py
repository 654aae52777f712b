"""The corners of the specification, and servers that cut them."""

import base64
import io
import json

import pytest
from aiohttp import web
from mcp import types
from PIL import Image

from hub.services.mcp_clients.results import content_of
from tests.mcp.helpers import configure, lines_of, server_in, toy, trust, use, write_servers
from tests.support.waiting import until


class OlderServer:
    """Streamable HTTP with sessions, as before the revision of 2026."""

    def __init__(self):
        self.sessions = 0
        self.session = None
        self.calls = 0
        self.failures = []

    async def serve(self, request):
        message, headers = await request.json(), {}
        if message["method"] == "initialize":
            self.sessions += 1
            self.session = headers["Mcp-Session-Id"] = str(self.sessions)
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
            result["serverInfo"] = {"name": "older", "version": "1"}
        elif request.headers.get("Mcp-Session-Id", "none") != self.session:
            return web.Response(status=404)
        elif "id" not in message:
            return web.Response(status=202)
        elif message["method"] == "tools/list":
            result = {"tools": [{"name": "count", "inputSchema": {"type": "object"}}]}
        elif self.failures:
            return self.failures.pop()
        else:
            self.calls += 1
            result = {"content": [{"type": "text", "text": str(self.calls)}]}
        answer = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        return web.json_response(answer, headers=headers)


@pytest.fixture
def url_of(aiohttp_server):
    async def serve(handler):
        app = web.Application()
        app.router.add_post("/mcp", handler)
        return {"url": str((await aiohttp_server(app)).make_url("/mcp"))}

    return serve


def asking_for_a_wait():
    return web.Response(status=429, headers={"Retry-After": "600"})


async def test_http_failures_and_an_expired_session(hub, model, url_of):
    older, asked = OlderServer(), []

    async def busy(request):
        asked.append(request)
        return asking_for_a_wait()

    async def wrong(request):
        asked.append(None)
        return web.Response(status=405, text="Use GET.")

    handlers = {"older": older.serve, "busy": busy, "wrong": wrong}
    write_servers(hub, **{name: await url_of(handler) for name, handler in handlers.items()})
    trust(hub, "older")
    await hub.start()
    await server_in(hub, "older", "running")
    older.failures += [web.Response(status=500), asking_for_a_wait()]
    assert "HTTP 429. It asks for a wait of 600 s" in await use(hub, model, "mcp__older__count")
    assert "HTTP 500" in await use(hub, model, "mcp__older__count")
    assert (await use(hub, model, "mcp__older__count"), older.sessions) == ("1", 1)
    older.session = None
    assert (await use(hub, model, "mcp__older__count"), older.sessions) == ("2", 2)

    assert "HTTP 405" in (await server_in(hub, "wrong", "down"))["reason"]
    await until(lambda: asked.count(None) >= 6)  # three tries
    assert len(asked) - asked.count(None) == 1
    assert "Traceback" not in hub.output


async def test_how_programs_start_list_and_end(hub):
    modes = ("strict", "blank-cursor", "blank-end", "lingers")
    write_servers(hub, **{mode: toy(mode, "60") for mode in modes})
    await hub.start()
    for mode in modes:
        server = await server_in(hub, mode, "running")
        assert (len(server["tools"]), server["left_out"]) == (69, [])
    assert await hub.stop() == 0
    assert lines_of(hub, "ends") == ["tidily"]


async def test_odd_answers_on_stdio(hub, model):
    def answer(text):
        result = '{"content":[{"type":"text","text":"TEXT"}]}'.replace("TEXT", text)
        return '{"jsonrpc":"2.0","id":ID,"result":' + result + "}"

    write_servers(hub, toy=toy())
    trust(hub, "toy")
    configure(hub, "mcp_clients", call_timeout_s=3)
    await hub.start()
    await server_in(hub, "toy", "running")
    for raw, read in {
        answer(r"cut \ud83d"): "cut \ufffd",
        answer("caf\xe9"): "caf\ufffd",
        f"[{answer('in a batch')}]": "in a batch",
        '{"jsonrpc":"2.0","id":ID,"error":"no"}': "Its answer is malformed",
        "": "gave no answer",
    }.items():
        assert read in await use(hub, model, "mcp__toy__give", raw=raw)
    await until(lambda: lines_of(hub, "cancelled"))
    await use(hub, model, "mcp__toy__give", raw=None)
    await until(lambda: "It closed its output" in hub.output)


async def test_each_kind_of_content():
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "png")
    blob = base64.b64encode(picture.getvalue()).decode()
    blocks = [
        {"type": "resource_link", "name": "plan", "uri": "a:1", "description": "The plan."},
        {"type": "resource", "resource": {"uri": "a:2", "text": "Words."}},
        {"type": "resource", "resource": {"uri": "a:3", "blob": blob, "mimeType": "image/png"}},
        {"type": "resource", "resource": {"uri": "a:4", "blob": blob}},
        {"type": "audio", "data": blob, "mimeType": "audio/wav"},
    ]
    result = types.CallToolResult.model_validate({"content": blocks, "structuredContent": [1]})
    text, image = await content_of(result)
    assert image.media_type == "image/png"
    assert text.text.splitlines() == [
        "[plan: a:1] The plan.",
        "[a:2]",
        "Words.",
        "[The binary content of a:4 was left out.]",
        "[Content of type audio was left out.]",
        json.dumps([1]),
    ]
