import asyncio
import base64
import stat

from hub.channel import MAX_ATTACHMENT_BYTES, MAX_TEXT_CHARS
from tau_core.agent.loop import ENDED_EARLY
from tests.support.waiting import until

PRIVATE_ROUTES = [
    ("POST", "/messages"),
    ("POST", "/uploads"),
    ("GET", "/messages/last"),
    ("DELETE", "/messages/last"),
    ("GET", "/conversations"),
    ("GET", "/conversations/main"),
    ("GET", "/events"),
    ("GET", "/approvals"),
    ("POST", "/approvals/1"),
    ("GET", "/commands"),
]
MALFORMED = [
    (b"", "body"),
    (b"{", "body"),
    (b"[]", "body"),
    (b'{"text": "\xff"}', "body"),
    (b'{"text": "\\ud800"}', "body"),
    (b"[" * 100_000, "body"),
    (b"{}", "text"),
    (b'{"text": 5}', "text"),
    (b'{"text": " "}', "empty"),
    (b'{"text": "a", "txet": "b"}', "txet"),
    (b'{"text": "a", "conversation": "../x"}', "conversation"),
    (b'{"text": "a", "channel": "telegram"}', "channel"),
    (b'{"text": "a", "attachments": [{"upload": "../tau.db"}]}', "upload"),
    (b'{"text": "a", "note": true, "context": "b"}', "note"),
]


async def answer(hub, method, path, **options):
    async with await hub.request(method, path, **options) as response:
        body = await response.json()
        return response.status, body["error"] if response.status >= 400 else body


async def upload(hub, content):
    return (await answer(hub, "POST", "/uploads", data=content))[1]["upload"]


async def test_only_the_token_from_the_hubs_own_origin_gets_in(hub, sql):
    await hub.start()
    for method, path in PRIVATE_ROUTES:
        for given in ("", "Bearer ", "Bearer wrong", "Bearer é", f"Basic {hub.token}"):
            headers = {"Authorization": given} if given else {}
            status, _ = await answer(hub, method, path, headers=headers, json={"text": "hi"})
            assert status == 401, (path, given)
    for foreign in ({"Host": "example.org"}, {"Origin": "http://example.org"}, {"Origin": "null"}):
        headers = foreign | {"Authorization": f"Bearer {hub.token}"}
        for method, path in [("GET", "/health"), ("POST", "/messages")]:
            assert (await answer(hub, method, path, headers=headers, json={"text": "hi"}))[0] == 403
    assert sql("SELECT * FROM inbox") == []
    await hub.ask("something private")
    for path in ("/health", "/status"):
        status, body = await answer(hub, "GET", path, headers={"Origin": hub.url})
        assert (status, "private" in str(body), hub.token in str(body)) == (200, False, False)


async def test_the_token_is_private_and_lasts(hub, home):
    await hub.start()
    first, file = hub.token, home / "data/control.token"
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (file, home / "data/tau.db")}
    file.chmod(0o644)
    await hub.restart_after_kill()
    assert (hub.token, modes, stat.S_IMODE(file.stat().st_mode)) == (first, {0o600}, 0o600)


async def test_bad_requests_get_one_message_and_change_nothing(hub, sql):
    async def endless():
        for _ in range(MAX_ATTACHMENT_BYTES // 2**20 + 1):
            yield b" " * 2**20

    await hub.start()
    for body, word in MALFORMED:
        status, error = await answer(hub, "POST", "/messages", data=body)
        assert (status, word in error) == (400, True), error
    too_long = {"text": "a" * MAX_TEXT_CHARS, "context": "b"}
    assert (await answer(hub, "POST", "/messages", json=too_long))[0] == 413
    assert (await answer(hub, "POST", "/uploads", data=endless()))[0] == 413
    for method, path, expected in [
        ("GET", "/nowhere", 404),
        ("PUT", "/messages", 405),
        ("GET", "/messages/%ff%00", 404),
        ("GET", "/conversations/main?limit=0", 400),
        ("GET", "/conversations/main?before=nothing", 404),
        ("POST", "/approvals/none", 404),
    ]:
        assert (await answer(hub, method, path, json={"approve": True}))[0] == expected, path
    assert sql("SELECT * FROM inbox") == []
    await hub.stop()
    assert "Traceback" not in hub.output


async def test_broken_http_leaves_no_traceback(hub):
    await hub.start()
    head = f"POST /messages HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {hub.token}\r\n"
    for rest, status in [
        ("no colon\r\n\r\n", b"400"),
        ("Long: " + "a" * 20_000 + "\r\n\r\n", b"400"),
        ("Content-Length: many\r\n\r\n", b"400"),
        ("Content-Encoding: gzip\r\nContent-Length: 5\r\n\r\nplain", b"400"),
        ("Content-Length: 99999999999\r\n\r\n", b"413"),
    ]:
        reader, writer = await asyncio.open_connection("127.0.0.1", hub.url.rpartition(":")[2])
        writer.write((head + rest).encode())
        assert (await reader.readline()).split()[1] == status, rest
        writer.close()
    assert await hub.ask("hi") == "echo: hi"
    await hub.stop()
    assert "Traceback" not in hub.output


async def test_a_repeated_key_is_one_message_even_after_a_crash(hub, model):
    await hub.start()
    [first] = set(await asyncio.gather(*(hub.send("once", key="k") for _ in range(5))))
    await hub.finished(first)
    await hub.restart_after_kill()
    assert await hub.send("once", key="k") == first
    await hub.ask("next")
    assert len(model.requests) == 2


async def test_a_note_joins_the_history_unanswered(hub, model):
    await hub.start()
    note = await hub.finished(await hub.send("/new: the build failed", note=True))
    assert (note["replies"], model.requests) == ([], [])
    await hub.ask("what happened?")
    assert model.requests[0].mentions("the build failed")
    entries = (await hub.get("/conversations/main"))["entries"]
    assert [entry["role"] for entry in entries] == ["note", "user", "assistant"]
    page = await hub.get(f"/conversations/main?limit=1&before={entries[2]['id']}")
    assert page["entries"] == [entries[1]]


async def test_uploads_reach_the_model_or_the_workspace(hub, home, model):
    await hub.start()
    files = [
        {"upload": await upload(hub, b"pixels"), "media_type": "image/png"},
        {"upload": await upload(hub, b"figures"), "name": "../../my report.txt"},
        {"upload": "0" * 12, "name": "ghost.txt"},
    ]
    message = await hub.finished(await hub.send("see these", attachments=files))
    assert base64.b64encode(b"pixels").decode() in str(model.requests[0].messages)
    [saved] = home.rglob("my_report.txt")
    assert (saved.read_bytes(), saved.is_relative_to(home / "workspace")) == (b"figures", True)
    assert "ghost.txt did not arrive" in message["replies"][0]["text"]
    assert message["state"] == "answered"


async def test_no_window_shows_what_the_model_is_told_of_a_stopped_turn(hub, model):
    model.gate.clear()
    await hub.start()
    await hub.send("one")
    await until(lambda: len(model.requests) == 1)
    await hub.ask("/stop")
    await hub.send("/retry")  # the timeline takes this turn from the session, not the journal
    await until(lambda: len(model.requests) == 2)
    await hub.ask("/stop")
    model.gate.set()
    await hub.ask("two")
    assert model.requests[-1].mentions(ENDED_EARLY)
    entries = (await hub.get("/conversations/main"))["entries"]
    assert [entry["role"] for entry in entries] == ["user", "user", "assistant"]
    assert ENDED_EARLY not in [item["text"] for item in (await hub.get("/timeline"))["items"]]
