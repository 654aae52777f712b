import asyncio
import json
import os
from asyncio.subprocess import PIPE

from acp import RequestError
from hypothesis import given
from hypothesis import strategies as st

from channels.acp.frames import MAX_FRAME_BYTES, _parse
from tests.support.hub_process import TAU


def request(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


async def test_each_malformed_frame_gets_its_error_and_all_goes_on(hub):
    await hub.start()
    child = await asyncio.create_subprocess_exec(
        TAU, "acp", env=os.environ | hub.env, stdin=PIPE, stdout=PIPE, stderr=PIPE
    )

    async def exchange(frame):
        child.stdin.write(frame + b"\r\n")
        return json.loads(await child.stdout.readline())

    for frame, code in [
        (b"{not JSON", -32700),
        (b"\xff\xfe\xfd", -32700),
        (b"[" * 200_000, -32700),
        (b"x" * (MAX_FRAME_BYTES + 10), -32600),
        (b'{"id": 1, "method": "no/such", "params": [' + b"1," * 600_000 + b"1]}", -32600),
        (b"[" + request("initialize") + b"]", -32600),
        (b'{"id": 1}', -32600),
        (b'{"id": 1, "method": ["initialize"]}', -32600),
        (b'{"id": {}, "method": "initialize"}', -32600),
        (request("no/such"), -32601),
        (request("session/prompt", prompt=3), -32602),
        (request("session/prompt", sessionId="nobody", prompt=[]), -32002),
        (request("session/new", cwd="relative", mcpServers=[]), -32602),
    ]:
        assert (await exchange(frame))["error"]["code"] == code, frame[:80]
    greeting = await exchange(b"\xef\xbb\xbf" + request("initialize", protocolVersion=2))
    assert greeting["result"]["protocolVersion"] == 1
    assert (await exchange(request("session/new", cwd="/", mcpServers=[])))["result"]["sessionId"]
    child.stdin.close()
    _, errors = await child.communicate()
    assert (child.returncode, errors) == (0, b"")
    assert await hub.ask("hello") == "echo: hello"


values = st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.just([{}])
frames = st.dictionaries(st.sampled_from(["id", "method", "params", "result", "error"]), values)


@given(st.binary() | frames.map(lambda frame: json.dumps(frame).encode()))
def test_a_line_is_refused_or_has_an_id_that_can_be_answered(line):
    try:
        frame = _parse(line)
    except RequestError:
        return
    assert type(frame.get("id")) in (str, int, type(None))
    assert isinstance(frame.get("method"), str) or frame.keys() & {"result", "error"}
