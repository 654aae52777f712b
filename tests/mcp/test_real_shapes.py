"""``mcp.json`` as the READMEs of servers print it, and tool lists as servers give them."""

import json

import pytest

from hub.services.mcp_clients.document import Document
from hub.services.mcp_clients.entries import Program, Remote, parse_entry, read_entries
from tau_core.errors import ConfigError
from tau_core.home import Home
from tests.mcp.helpers import server_in, toy, trust, use, write_servers

URL = "https://example.com/mcp"
NOTES = '{"command": "run", "args": ["a//b,]"]}'


@pytest.mark.parametrize(
    "text",
    [
        '"mcpServers": {"notes": NOTES}',
        '"context_servers": {"notes": NOTES},',
        '{"mcp": {"inputs": [], "servers": {"notes": NOTES}}}',
        '{"theme": {"dark": true}, "mcp": {"notes": NOTES}}',
        '{"amp.mcpServers": {"notes": NOTES,},}',
        '{"notes": NOTES}',
        '{"inputs": [], "notes": NOTES}',
        '{"mcpServers": {"notes": {"transport": NOTES}}}',
        '{"mcpServers": {"notes": {"command": ["run", "a//b,]"], "env": {"OPTIONAL": null}}}}',
        '{"name": "notes", "command": "run", "args": ["a//b,]"]}',
        '{"editor": {"mcpServers": [{"name": "notes", "command": "run", "args": ["a//b,]"]}]}}',
        '{"mcpServers": {"notes": {"type": "local", "command": ["run", "a//b,]"]}}}',
        '{"mcpServers": {"notes": {"command": {"path": "run", "args": ["a//b,]"]}}}}',
        '{"mcpServers": {"notes": NOTES}, "parked": {"mcpServers": {"old": NOTES}}}',
    ],
)
def test_each_shape_loads_and_takes_another_server(home, text):
    (home / "mcp.json").write_text(text.replace("NOTES", NOTES))
    notes = Program(("run", "a//b,]"), {}, "")
    assert read_entries(Home(home)) == {"notes": notes}
    document = Document(home / "mcp.json")
    document.servers["far"] = {"url": URL}
    document.save()
    assert read_entries(Home(home)) == {"notes": notes, "far": Remote(URL, {}, False)}


def test_comments_are_read_past_and_never_lost(home):
    text = f'// "settings"\n"mcpServers": {{/* a\nb */ "notes": {NOTES}, // mine\n}}'
    (home / "mcp.json").write_text(text)
    assert list(read_entries(Home(home))) == ["notes"]
    with pytest.raises(ConfigError, match="comments"):
        Document(home / "mcp.json").save()
    assert (home / "mcp.json").read_text() == text


@pytest.mark.parametrize("variable", ["{env:MY_KEY}", "$MY_KEY", "${input:my-key}"])
def test_variables_as_other_programs_write_them(variable):
    env = {"MY_KEY": "canary-of-another-spelling"}
    near = {"command": "sh", "args": ["$MY_KEY"], "environment": {"A": variable, "B": "a$MY_KEY"}}
    filled = {"A": env["MY_KEY"], "B": "a$MY_KEY"}
    assert parse_entry(near, env) == Program(("sh", "$MY_KEY"), filled, "")
    far = {"type": "remote", "url": URL, "headers": {"A": f"Bearer {variable}"}}
    assert parse_entry(far, env) == Remote(URL, {"A": f"Bearer {env['MY_KEY']}"}, False)
    with pytest.raises(ConfigError, match="MY_KEY"):
        parse_entry(far, {})


async def test_a_result_that_cannot_be_read_is_not_taken_for_a_call_that_failed(hub, model):
    write_servers(hub, toy=toy())
    trust(hub, "toy")
    await hub.start()
    await server_in(hub, "toy", "running")
    assert "may have taken effect" in await use(hub, model, "mcp__toy__give", content="sent")


async def test_an_odd_tool_costs_at_most_itself(hub, model):
    lists = {"a": {"type": "array"}, "b": {"anyOf": [{"type": ["array", "null"]}]}}
    either = [{"properties": {"a": {}}, "required": [name]} for name in "ab"]
    schemas = {
        "bare": {},
        "null": None,
        "lists": {"type": "object", "properties": lists, "required": ["a", "zz"]},
        "old": {"properties": {"a": {"type": "string", "required": True}}, "required": None},
        "either": {"properties": {"a": {}, "b": {}}, "oneOf": either},
        "wrong": {"type": "string", "$schema": 7, "properties": {"a": "string"}},
        "pattern": {"properties": {"a": {"pattern": "a{99999999999999999999}"}}},
        "endless": {"properties": {"a": {"maximum": float("inf")}}},
    }
    odd = [{"name": name, "inputSchema": schema} for name, schema in schemas.items()]
    odd += [{"name": "extras", "description": 5, "outputSchema": [], "annotations": "x"}, {}, None]
    write_servers(hub, toy=toy(env={"MORE_TOOLS": json.dumps(odd)}))
    trust(hub, "toy")
    await hub.start()
    server = await server_in(hub, "toy", "running")
    assert [problem.split()[0] for problem in server["left_out"]] == ["A", "A", "endless"]
    assert await use(hub, model, "mcp__toy__echo", text="hi") == 'echo got {"text": "hi"}'
    for name in ("bare", "null", "old", "either", "wrong", "extras"):
        assert await use(hub, model, f"mcp__toy__{name}", a="x") == f'{name} got {{"a": "x"}}'
    offered = {t["function"]["name"]: t["function"] for t in model.requests[-1].body["tools"]}
    assert offered["mcp__toy__lists"]["parameters"] == {
        "type": "object",
        "properties": {
            "a": {"type": "array", "items": {}},
            "b": {"anyOf": [{"type": ["array", "null"], "items": {}}]},
        },
        "required": ["a"],
    }
