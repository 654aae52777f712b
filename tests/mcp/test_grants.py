import json

from tests.hub.test_grants import answer
from tests.mcp.helpers import server_in, toy, write_servers
from tests.support.model_server import Call


async def test_an_mcp_tool_is_granted_with_any_arguments(hub, model):
    write_servers(hub, toy=toy())
    await hub.start()
    await server_in(hub, "toy", "running")
    model.script = [*(Call("mcp__toy__echo", {"text": text}) for text in "ab"), "Done."]
    message = await hub.send("go")
    await answer(hub, "always")
    assert "allowed the tool mcp__toy__echo, always" in json.dumps(await hub.finished(message))
