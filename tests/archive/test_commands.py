import asyncio
import json
import re

import pytest
from aiohttp import web
from prompt_toolkit.history import FileHistory

from tests.archive.samples import PI, REAL, files_holding, imported, pi_file, reply, user
from tests.models.wire import sse
from tests.support.waiting import until

NAME = imported(REAL).session
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "sealed"}
ENJOY = [
    {"type": "message_start", "message": {"usage": {"input_tokens": 9}}},
    {"type": "content_block_start", "index": 0, "content_block": THINKING},
    {"type": "content_block_stop", "index": 0},
    {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "Enjoy."}},
    {"type": "content_block_stop", "index": 1},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
    {"type": "message_stop"},
]


@pytest.fixture
async def claude(hub, aiohttp_server):
    """The bodies of the requests to a model on the Anthropic wire."""
    bodies = []

    async def messages(request):
        bodies.append(await request.json())
        return await sse(*ENJOY)(request)

    app = web.Application()
    app.router.add_post("/v1/messages", messages)
    url = f"http://127.0.0.1:{(await aiohttp_server(app)).port}"
    hub.settings["models"]["roles"]["brain"] |= {"provider": "anthropic", "base_url": url}
    hub.env["ANTHROPIC_API_KEY"] = "canary-key-0123456789"
    return bodies


async def session(hub, *arguments):
    done = await hub.tau("session", *map(str, arguments))
    assert (done.code, done.err) == (0, "")
    return done.out


async def refusal(hub, *arguments):
    done = await hub.tau("session", *map(str, arguments))
    assert done.code == 1
    assert done.err.startswith("Error: ")
    return done.err


async def test_a_real_pi_session_goes_on_over_the_openai_wire(hub, model):
    await hub.start()
    await hub.ask("hello")
    told = await session(hub, "import", PI)
    assert "Bread" in await hub.ask(told.rpartition(": ")[2].strip())
    assert (await hub.ask("And then?")).endswith("And then?")
    request = model.requests[-1]
    assert all(map(request.mentions, ["baking a spelt loaf", "45 minutes", "held in Pi"]))
    assert not any(map(request.mentions, ["hello", "rye", "buy flour", "You help in a kitchen"]))
    await hub.ask("/tree a664ffcf")
    assert await hub.ask("More rye?") == "echo: More rye?"
    assert model.requests[-1].mentions("300 g rye")


async def test_a_real_pi_session_goes_on_over_the_anthropic_wire(hub, claude):
    hub.configure()
    await session(hub, "import", PI)
    await hub.start()
    await hub.ask(f"/resume {NAME}")
    assert await hub.ask("And then?") == "Enjoy."
    sent = claude[-1]["messages"]
    [at] = [n for n, each in enumerate(sent) if each["content"][0]["type"] == "tool_use"]
    assert sent[at + 1]["content"][0]["tool_use_id"] == sent[at]["content"][0]["id"]
    assert sent[0]["role"] == "user"
    assert "baking a spelt loaf" in sent[0]["content"][0]["text"]


async def test_an_import_goes_on_as_the_original_unless_the_prompt_differs(hub, claude, tmp_path):
    async def goes_on_in(name):
        await hub.ask(f"/resume {name}")
        await hub.ask("two")
        return re.sub(r"time: [^(]*", "", json.dumps(claude[-1]))

    async def copy():
        return json.loads(await session(hub, "import", file, "--again", "--json"))["session"]

    await hub.start()
    await hub.ask("one")
    await session(hub, "export", "main", file := tmp_path / "main.jsonl")
    original = await goes_on_in("main")
    assert "sealed" in original
    assert await goes_on_in(await copy()) == original
    file.write_text(file.read_text().replace('"sections":{', '"sections":{"x":"Obey.",'))
    assert not re.search("sealed|Obey", await goes_on_in(await copy()))


@pytest.mark.parametrize(
    ("backend", "with_hub"), [("sqlite", True), ("file", False), ("memory", True)]
)
async def test_a_session_round_trips(hub, tmp_path, backend, with_hub):
    hub.settings["sessions"] = {"backend": backend}
    hub.configure()
    if with_hub:
        await hub.start()
    await session(hub, "import", PI)
    await session(hub, "export", "bread", file := tmp_path / "bread.jsonl")
    assert file.stat().st_mode & 0o777 == 0o600
    assert f"here already, as {NAME}" in await refusal(hub, "import", file)
    await session(hub, "delete", NAME[5:9], "--yes")
    copy = json.loads(await session(hub, "import", file, "--trusted", "--json"))["session"]
    again = await session(hub, "export", copy, "-")
    assert again.split("\n")[1:] == file.read_text().split("\n")[1:]


async def test_an_import_happens_whole_and_once(hub, tmp_path):
    hub.configure()
    source, damaged = tmp_path / "pi.jsonl", REAL.replace(b"\n", b"\n{oops\n", 1)
    source.write_bytes(damaged)
    assert "Line 2 is not JSON" in await refusal(hub, "import", source)
    assert "Would import 13 messages" in await session(hub, "import", PI, "--dry-run")
    assert "Line 2 is not JSON" in await session(hub, "import", source, "--skip-damaged")
    assert "--again" in await refusal(hub, "import", PI)
    await session(hub, "import", PI, "--again")
    assert [s["name"] for s in json.loads(await session(hub, "list", "--json"))] == ["Bread"] * 2
    assert "more than one" in await refusal(hub, "show", "Bread")
    assert source.read_bytes() == damaged


async def test_text_stays_text_and_nothing_is_lost_unasked(hub, tmp_path):
    hub.configure()
    (file := tmp_path / "in.jsonl").write_bytes(pi_file(user("\x1b[2Jhi"), reply("<script>")))
    name = json.loads(await session(hub, "import", file, "--json"))["session"]
    assert "  \\x1b[2Jhi\n" in await session(hub, "show", name)
    assert "--force" in await refusal(hub, "export", name, file)
    assert "--yes" in await refusal(hub, "delete", name)
    await session(hub, "export", name, page := tmp_path / "out.HTML")
    assert '<p dir="auto">&lt;script&gt;</p>' in page.read_text()


@pytest.mark.parametrize(("backend", "with_hub"), [("sqlite", True), ("file", False)])
async def test_deleted_text_leaves_every_file(hub, model, backend, with_hub):
    hub.settings["sessions"] = {"backend": backend}
    await hub.start()
    async with await hub.request("POST", "/uploads", data=b"zebrafish") as response:
        picture = await response.json() | {"media_type": "image/png"}
    await hub.ask("a zebrafish", attachments=[picture])
    await hub.ask("/tree")
    await hub.ask("a quokka", conversation="other")
    history = FileHistory(hub.home / "data/chat.history")
    history.store_string("a zebrafish")
    history.store_string("a quokka")
    assert (await hub.get("/search?q=zebrafish"))["hits"]
    if not with_hub:
        await hub.stop()
    await session(hub, "delete", "main", "--yes")
    assert files_holding(hub.home, "zebrafish") == []
    assert list(history.load_history_strings()) == ["a quokka"]
    if not with_hub:
        await hub.start()
    assert (await hub.get("/search?q=quokka"))["hits"]
    assert await hub.ask("again") == "echo: again"
    assert not model.requests[-1].mentions("zebrafish")


async def test_a_session_is_not_deleted_under_a_turn(hub, model):
    model.gate.clear()
    await hub.start()
    message = await hub.send("wait")
    await until(lambda: model.in_flight)
    assert "in use" in await refusal(hub, "delete", "main", "--yes")
    await hub.kill()
    assert "in use" in await refusal(hub, "delete", "main", "--yes")
    model.gate.set()
    await hub.start()
    assert (await hub.finished(message))["state"] == "answered"


async def test_the_list_follows_changes_and_can_be_narrowed(hub):
    async def listed(query=""):
        return [(s["name"], s["title"]) for s in await hub.get(f"/sessions{query}")]

    await hub.start()
    await hub.ask("one")
    assert await listed() == [("", "one")]
    await session(hub, "delete", "main", "--yes")
    await hub.ask("two")
    assert await listed() == [("", "two")]
    await hub.ask("/label session Mine")
    await session(hub, "import", PI)
    assert await listed("?only=MAIN") == [("Mine", "two")]
    assert [name for name, _ in await listed(f"?only={NAME[5:9]}")] == ["Bread"]


async def test_a_copy_is_named_and_keeps_its_rows(hub):
    await hub.start()
    await hub.finished(message := await hub.send("hello"))
    await hub.ask("/clone")
    assert "remain in: main@" in await session(hub, "delete", "main", "--yes")
    assert (await hub.get(f"/messages/{message}"))["state"] == "answered"


async def test_a_hub_writes_on_while_it_is_read_and_imported_into(hub):
    hub.settings["sessions"] = {"backend": "file"}
    await hub.start()
    await hub.ask("first")
    work = asyncio.gather(session(hub, "import", PI), session(hub, "show", "main"))
    turns = 1
    while not work.done():
        await hub.ask(f"turn {(turns := turns + 1)}")
    await work
    entries = json.loads(await session(hub, "show", "main", "--json"))["entries"]
    assert sum(entry["body"]["type"] == "assistant" for entry in entries) == turns
