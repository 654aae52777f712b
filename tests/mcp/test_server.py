import asyncio
import json
import re

import psutil
import pytest
from mcp import Client, MCPError, StdioServerParameters

from tests.mcp.helpers import configure, connect, said, start_serving, token_for
from tests.support.hub_process import run_tau
from tests.support.waiting import until

ACCEPT = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
WAYS = [(transport, mode) for transport in ("http", "stdio") for mode in ("auto", "legacy")]


async def names_of(client):
    return [tool.name for tool in (await client.list_tools()).tools]


async def test_the_official_client_converses_on_each_transport_and_revision(hub, model):
    await start_serving(hub)
    for transport, mode in WAYS:
        token = token_for(hub, "ask", name=f"{transport}-{mode}")
        async with connect(hub, token, transport, mode) as client:
            assert (client.protocol_version >= "2026") is (mode == "auto")
            assert await names_of(client) == ["ask"]
            assert said(await client.call_tool("ask", {"text": "Çay?"})) == "echo: Çay?"
            assert not model.requests[-1].mentions("Again")  # another program's
            assert said(await client.call_tool("ask", {"text": "Again"})) == "echo: Again"
            assert model.requests[-1].mentions("Çay?")
            wrong = await client.call_tool("ask", {"txt": "a"})
            assert wrong.is_error
            assert "Invalid arguments" in said(wrong)
            with pytest.raises(MCPError, match="no tool 'notify'"):
                await client.call_tool("notify", {"text": "a"})


async def test_a_cancelled_call_stops_its_turn(hub, model):
    await start_serving(hub)
    token = token_for(hub, "ask")
    model.gate.clear()
    for transport, mode in WAYS:
        async with connect(hub, token, transport, mode) as client:
            asking = asyncio.create_task(client.call_tool("ask", {"text": "Think."}))
            await until(lambda: model.in_flight)
            asking.cancel()
            await until(lambda: not model.in_flight)
            assert await names_of(client) == ["ask"]
    assert "Traceback" not in hub.output


async def test_even_the_owners_token_is_a_program(hub, model):
    (hub.home / "user.md").write_text("The owner keeps bees.")
    await start_serving(hub)
    await hub.send('use launch {"label": "rocket"}')
    await hub.pending_approval()
    async with connect(hub, hub.token) as client:
        assert await names_of(client) == ["ask", "notify", "ask_owner"]
        await client.call_tool("ask", {"text": "Who am I?"})
        assert model.requests[-1].tools == ["current_time"]
        assert not model.requests[-1].mentions("bees")
        for command in ("/approve", "/answer yes"):
            assert (await client.call_tool("ask", {"text": command})).is_error
    assert len(await hub.get("/approvals")) == 1
    assert hub.effects == []


async def test_offered_tools_pass_the_gate(hub, model):
    configure(hub, "mcp", tools=["look", "launch", "remember"])
    await start_serving(hub)
    async with connect(hub, token_for(hub, "ask", name="other")) as client:
        assert await names_of(client) == ["ask"]
    async with connect(hub, token_for(hub, "tools")) as client:
        assert await names_of(client) == ["launch", "look"]  # remember is the owner's alone
        assert re.search("cannot be offered.*remember", hub.output)
        assert said(await client.call_tool("look", {"label": "sky"})) == "did sky"
        assert "Invalid arguments" in said(await client.call_tool("look", {}))
        with pytest.raises(MCPError, match="no tool 'jot'"):
            await client.call_tool("jot", {"label": "a"})
        for approve in (False, True):
            calling = asyncio.create_task(client.call_tool("launch", {"label": "rocket"}))
            approval = await hub.pending_approval()
            assert approval["text"] == (
                "Run launch for 'coder', a program?\nlabel: rocket\nThis tool can act outside tau."
            )
            await hub.post(f"/approvals/{approval['id']}", approve=approve)
            assert (await calling).is_error is not approve
    assert hub.effects == ["sky", "rocket"]
    assert not model.requests


async def test_a_crash_withdraws_the_approval_of_an_offered_tool(hub):
    configure(hub, "mcp", tools=["launch"])
    await start_serving(hub)
    async with connect(hub, token_for(hub, "tools"), "stdio") as client:
        calling = asyncio.create_task(client.call_tool("launch", {"label": "rocket"}))
        approval = await hub.pending_approval()
        await hub.restart_after_kill()
        with pytest.raises(MCPError, match="The hub stopped"):
            await calling
    assert "restarted" in (await hub.finished(approval["turn"]))["reason"]
    assert (await hub.get("/approvals"), hub.effects) == ([], [])


async def test_resources_and_prompts_need_their_scopes(hub):
    for name, text in {"memory/çay.md": "No sugar.", "prompts/greet.md": "Greet $1."}.items():
        (hub.home / name).parent.mkdir()
        (hub.home / name).write_text(text)
    (hub.home / "user.md").write_text("Private.")
    await start_serving(hub)
    await hub.ask("Good morning")
    note, main = "tau://memory/%C3%A7ay.md", "tau://conversations/main"
    async with connect(hub, token_for(hub, "memory", "prompts"), "stdio") as client:
        assert [r.uri for r in (await client.list_resources()).resources] == [note]
        assert (await client.read_resource(note)).contents[0].text == "No sugar."
        for uri in (main, "tau://memory/../user.md"):
            with pytest.raises(MCPError, match="no resource"):
                await client.read_resource(uri)
        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["greet"]
        prompt = await client.get_prompt("greet", {"arguments": "Ada"})
        assert prompt.messages[0].content.text == "Greet Ada."
    async with connect(hub, token_for(hub, "conversations", name="reader")) as client:
        assert [r.uri for r in (await client.list_resources()).resources] == [main]
        text = (await client.read_resource(main)).contents[0].text
        assert text == "## User\n\nGood morning\n\n## Assistant\n\necho: Good morning\n"
        assert (await client.list_prompts()).prompts == []
        with pytest.raises(MCPError, match="no prompt"):
            await client.get_prompt("greet")
        with pytest.raises(MCPError, match="no resource"):
            await client.read_resource(note)


async def test_malformed_frames_get_the_protocols_errors(hub):
    await start_serving(hub)
    frames = {b"{nope": -32700, b"\xff": -32700, b"[" * 50_000: -32700, b'{"id": 1}': -32600}
    for version in ("2025-06-18", "2026-07-28"):
        headers = ACCEPT | {"Authorization": f"Bearer {hub.token}", "Mcp-Protocol-Version": version}
        for frame, code in frames.items():
            async with await hub.request("POST", "/mcp", data=frame, headers=headers) as response:
                assert (response.status, (await response.json())["error"]["code"]) == (400, code)
    lines = ["{nope", "[]", "x" * 9 * 2**20, '{"jsonrpc": "2.0", "id": 1, "method": "nothing"}']
    done = await hub.tau("mcp", stdin="\r\n".join(lines))
    answers = [json.loads(line) for line in done.out.splitlines()]
    assert [(a["id"], a["error"]["code"]) for a in answers] == [
        *((None, code) for code in (-32700, -32600, -32600)),
        (1, -32601),
    ]
    assert (done.code, done.err) == (0, "")
    assert await hub.ask("Still there?") == "echo: Still there?"
    assert "Traceback" not in hub.output


async def test_the_sdk_is_loaded_only_by_a_request_with_a_token(hub):
    hub.env["PYTHONPROFILEIMPORTTIME"] = "1"
    await start_serving(hub)
    await hub.ask("/mcp")
    async with await hub.request("POST", "/mcp", json={}, headers=ACCEPT) as response:
        assert response.status == 401
    assert not any(name in hub.output for name in (" mcp_types", " jsonschema", " starlette"))
    async with connect(hub, hub.token):
        assert " mcp_types" in hub.output
    assert psutil.Process(hub.process.pid).children() == []


async def test_config_gives_what_a_desktop_client_needs(hub):
    await start_serving(hub)
    printed = await hub.tau("mcp", "config")
    entry = json.loads(printed.out)["mcpServers"]["tau"]
    async with Client(StdioServerParameters(**entry)) as client:
        assert said(await client.call_tool("ask", {"text": "Hi"})) == "echo: Hi"
        await hub.tau("token", "revoke", "desktop")
        with pytest.raises(MCPError, match="refuses /mcp"):
            await client.call_tool("ask", {"text": "Hi"})
    printed = await hub.tau("mcp", "config", "editor", "--http", "--scope", "notify,Ask")
    entry = json.loads(printed.out)["mcpServers"]["tau"]
    assert entry["url"] == f"{hub.url}/mcp"
    async with connect(hub, entry["headers"]["Authorization"].removeprefix("Bearer ")) as client:
        assert await names_of(client) == ["ask", "notify"]
    empty = await run_tau("mcp", env={"TAU_MCP_TOKEN": ""})
    assert "holds no token" in empty.err


async def test_stdio_without_a_token_reads_nothing_of_the_owners(hub):
    (hub.home / "memory").mkdir()
    (hub.home / "memory/tea.md").write_text("No sugar.")
    await start_serving(hub)
    await hub.ask("Good morning")
    async with connect(hub, None, "stdio") as client:
        assert await names_of(client) == ["ask", "notify", "ask_owner"]
        assert (await client.list_resources()).resources == []
        for uri in ("tau://memory/tea.md", "tau://conversations/main"):
            with pytest.raises(MCPError, match="no resource"):
                await client.read_resource(uri)
        with pytest.raises(MCPError, match="Invalid cursor"):
            await client.list_tools(cursor="never given")
    async with connect(hub, hub.token, "stdio") as client:
        assert len((await client.list_resources()).resources) == 2


async def test_the_bridge_passes_on_a_message_as_it_is_and_answers_one_too_long(hub):
    def ping(text, **first):
        message = {**first, "jsonrpc": "2.0", "method": "ping", "params": {"text": text}}
        return json.dumps(message | ({} if first else {"id": 3}), ensure_ascii=False)

    await start_serving(hub)
    too_long = "x" * 8 * 2**20
    lines = [ping(too_long, id="two"), ping(too_long), "\ufeff" + ping("ç" * 2**21, id=1)]
    done = await hub.tau("mcp", stdin="\n".join(lines))
    answers = [json.loads(line) for line in done.out.splitlines()]
    assert [(a["id"], "result" in a) for a in answers] == [("two", False), (3, False), (1, True)]


async def test_stdio_without_a_hub_says_so():
    done = await run_tau("mcp")
    assert (done.code, done.out) == (1, "")
    assert "The hub is not running" in done.err
