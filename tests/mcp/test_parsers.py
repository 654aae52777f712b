"""Whatever arrives in mcp.json or on stdio is understood or refused."""

import io
import json

import httpx2
from hypothesis import given
from hypothesis import strategies as st

from hub.services.mcp_clients.document import Document
from hub.services.mcp_clients.entries import Program, Remote, read_entries
from hub.services.mcp_clients.wire import messages_in
from hub.services.mcp_server.bridge import Bridge
from tau_core.errors import ConfigError
from tau_core.home import Home

PIECES = [
    "http://",
    "a",
    "[",
    "]",
    ":",
    "@",
    "/",
    "${",
    "}",
    ":-",
    "~",
    "=",
    " ",
    "\0",
    "\ud83d",
    "ç",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | TEXTS
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(TEXTS, SCALARS, max_size=2)
ENTRIES = st.fixed_dictionaries(
    {"command": st.just("a") | TEXTS},
    optional={"args": VALUES, "env": st.dictionaries(TEXTS, TEXTS, max_size=2), "cwd": TEXTS},
) | st.fixed_dictionaries({"url": TEXTS.map("http://".__add__)}, optional={"headers": VALUES})
MESSAGES = st.fixed_dictionaries(
    {"jsonrpc": st.just("2.0")},
    optional={
        "id": SCALARS,
        "method": st.sampled_from(["initialize", "tools/call", "notifications/cancelled"]) | VALUES,
        "params": VALUES | st.fixed_dictionaries({"requestId": VALUES}),
        "result": VALUES,
    },
)
LINES = (MESSAGES | st.lists(MESSAGES, max_size=2)).map(lambda m: json.dumps(m).encode())
LINES |= st.binary(max_size=8).map(lambda line: line.replace(b"\n", b""))


@given(st.dictionaries(TEXTS, ENTRIES, max_size=2))
def test_an_entry_that_is_accepted_can_be_started_and_saved(home, servers):
    file = home / "mcp.json"
    file.write_text(json.dumps({"mcpServers": servers}))
    for name, entry in read_entries(Home(home)).items():
        assert "\ud83d" not in name
        if isinstance(entry, Program):
            assert all(key and not {"=", "\0"} & {*key} for key in entry.env)
            assert b"\0" not in "".join([*entry.words, *entry.env, *entry.env.values()]).encode()
        elif isinstance(entry, Remote):
            assert httpx2.URL(entry.url).host
        else:
            assert entry.reason.encode()
    Document(file).save()
    assert json.dumps(Document(file).servers) == json.dumps(servers)


@given(st.binary(max_size=20))
def test_any_bytes_in_the_file_are_read_or_refused(home, content):
    (home / "mcp.json").write_bytes(content)
    try:
        entries = read_entries(Home(home))
    except ConfigError:
        return
    assert entries == {}


@given(st.lists(st.sampled_from(["\\", "ud83d", "😀", "\ud83d", "\n"])).map("".join))
def test_a_servers_text_loses_only_its_lone_surrogates(text):
    [message] = messages_in(json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"a": text}}).encode())
    assert message.result == {"a": text.replace("\ud83d", "\ufffd")}


@given(LINES)
def test_a_servers_line_gives_only_messages(line):
    assert all(message.jsonrpc == "2.0" for message in messages_in(line))


@given(LINES)
def test_the_bridge_answers_each_request_once_under_its_id(home, line):
    Bridge(Home(home), "token", [], output := io.BytesIO()).serve(io.BytesIO(line))
    names = [json.loads(answer)["id"] for answer in output.getvalue().splitlines()]
    message = json.loads(line) if line.startswith(b"{") and b"jsonrpc" in line else {}
    if type(message.get("id")) in (int, str) and "result" not in message:
        assert names == [message["id"]]
    else:
        assert names in ([], [None])
