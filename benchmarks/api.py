"""What the control API costs. Run it as ``python -m benchmarks.api``.

A stall is the slowest ``/health`` meanwhile, and memory is the hub's growth at its peak.
"""

import asyncio
import contextlib
import io
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil

from benchmarks.long_session import settled, talk
from hub.channel import Address, Inbound, Reply, Sender
from hub.journal import inbox, outbox
from hub.journal.schema import MIGRATIONS
from tau_core import Config, open_session_store
from tau_core.database import Database
from tau_core.sessions.tree import Session
from tests.support.hub_process import HubProcess
from tests.support.model_server import ModelServer
from tests.support.waiting import until

SMALL, LARGE = (5, 20, 50), (500, 200, 7000)  # sessions, entries in each, journalled messages
REPEATS, STREAMS = 5, 100
QUERIES = {"/search": "?q=next", "/sessions/records": "?session=main"}
NOT_TIMED = ("/events", "/mcp", "/web/launch/{ticket}")  # streams, and a redirect


async def fill(hub: HubProcess, sessions: int, entries: int, messages: int) -> None:
    names = ["main", *(f"chat-{number}" for number in range(1, sessions))]

    def journal(db) -> None:
        window, owner = Address("api", "w"), Sender("owner", "owner")
        said = [Inbound(str(n), names[n % sessions], window, owner, "Hi.") for n in range(messages)]
        for item in inbox.accept(db, said):
            outbox.add(db, item.id, window, Reply("This. " * 40, markdown=True), item.id)
            db.executemany("INSERT INTO trail VALUES (?, 0, 'a step')", [(item.id,)] * 4)
            inbox.finish(db, [item.id], "answered", "")

    hub.configure()
    store = open_session_store(Config.load(hub.home))
    database = Database(hub.home / "data/tau.db", MIGRATIONS)
    for name in names:
        await talk(await Session.open(store, name), entries)
    await database.write(journal)
    await asyncio.gather(store.close(), database.close())


async def call(hub: HubProcess, method: str, path: str, **options) -> bytes:
    async with await hub.request(method, path, **options) as response:
        assert response.ok, (path, await response.text())
        return await response.read()


async def measure(hub: HubProcess, work) -> tuple[float, float, float]:
    """Milliseconds, the stall in milliseconds, and MiB."""

    async def timed(work) -> float:
        began = time.monotonic()
        await work
        return (time.monotonic() - began) * 1000

    process = psutil.Process(hub.process.pid)
    before = peak = process.memory_info().rss
    running, stall = asyncio.create_task(timed(work)), 0.0
    while (await asyncio.wait([running], timeout=0.005))[1]:
        peak = max(peak, process.memory_info().rss)
        stall = max(stall, await timed(hub.get("/health")))
    return await running, stall, (max(peak, process.memory_info().rss) - before) / 2**20


async def routes(hub: HubProcess) -> dict[str, str]:
    """Each route that reads, and those that write in daily use."""
    upload = (await hub.post("/uploads"))["upload"]
    editor = await hub.post("/acp/sessions", cwd="/")
    examples = {
        "/messages/{id}": "/messages/last",
        "/conversations/{name}": "/conversations/main",
        "/files/{name}": f"/files/{upload}",
        "/web/static/{file}": "/web/static/index.html",
    }
    calls = [
        ("GET", examples.get(path, path) + QUERIES.get(path, ""), path, None)
        for path, methods in (await hub.get("/openapi.json"))["paths"].items()
        if "get" in methods and path not in NOT_TIMED
    ]
    task = {"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": {"id": "none"}}
    bodies = {
        "/messages": {"text": "hello", "note": True},
        "/uploads": {},
        "/schedule": {"text": "tea", "when": "in 1h"},
        "/schedule/reload": {},
        "/mcp-servers/reload": {},
        "/web/links": {},
        "/acp/sessions": {"cwd": "/"},
        "/acp/messages": editor | {"key": "", "text": "hello"},
        "/a2a": task,
    }
    calls += [("POST", path, path, body) for path, body in bodies.items()]
    rows = {}
    for method, url, path, body in calls:
        runs = [await measure(hub, call(hub, method, url, json=body)) for _ in range(REPEATS)]
        times, stalls, growths = zip(*runs, strict=True)
        figures = (times[0], statistics.median(times[1:]), max(stalls), max(growths))
        rows[f"{method} {path}"] = "{:7.1f}{:7.1f}{:7.0f}{:7.1f}".format(*figures)
    return rows


async def follow_a_turn(hub: HubProcess, streams: int) -> None:
    async def read(response: aiohttp.ClientResponse) -> None:
        tail = b""
        while b'"type":"done"' not in tail:
            tail = tail[-20:] + await response.content.readany()

    async with contextlib.AsyncExitStack() as stack:
        opened = [await hub.request("GET", "/events?conversation=c") for _ in range(streams)]
        readers = [read(await stack.enter_async_context(response)) for response in opened]
        await asyncio.gather(hub.send("hello", conversation="c"), *readers)


async def large_jobs(hub: HubProcess, model: ModelServer, megabytes: float) -> None:
    async def chat() -> None:
        assert len((await hub.tau("chat", "-p", "hello")).out) >= len(model.respond) - 1

    model.respond, model.chunk_chars = "word " * int(megabytes * 200_000), 400
    part = {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "hello"}]}
    a2a = {"jsonrpc": "2.0", "id": 1, "params": {"message": part}}
    headers = {"Authorization": f"Bearer {hub.token}", "A2A-Version": "1.0"}
    upload = io.BytesIO(bytes(int(megabytes * 20_000_000)))

    def ask_a2a(method: str):
        part["messageId"] = method
        return call(hub, "POST", "/a2a", json=a2a | {"method": method}, headers=headers)

    await ask_a2a("GetTask")  # loads the SDK
    for name, job in {
        f"{megabytes * 20:g} MB upload": lambda: call(hub, "POST", "/uploads", data=upload),
        f"{megabytes:g} MB reply, polled": lambda: hub.ask("hello", conversation="polled"),
        f"{megabytes:g} MB reply, tau chat -p": chat,
        f"{megabytes:g} MB reply, A2A": lambda: ask_a2a("SendMessage"),
        f"{megabytes:g} MB reply, A2A stream": lambda: ask_a2a("SendStreamingMessage"),
        f"{megabytes:g} MB reply, 1 stream": lambda: follow_a_turn(hub, 1),
        f"{megabytes:g} MB reply, {STREAMS} streams": lambda: follow_a_turn(hub, STREAMS),
    }.items():
        print("{:36}{:7.0f}{:7.0f}{:7.1f}".format(name, *await measure(hub, job())))


async def is_indexed(hub: HubProcess) -> bool:
    return (await hub.get("/search?q=next"))["complete"]


@contextlib.asynccontextmanager
async def hub_of(scratch: Path, model: ModelServer, size: tuple[int, int, int]):
    async with HubProcess(Path(tempfile.mkdtemp(dir=scratch)), model.url) as hub:
        await hub.http.close()
        hub.http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        hub.settings["models"]["roles"]["brain"]["context_window"] = 10_000_000  # no compaction
        hub.settings["budget"] = {"daily_usd": 1e6}
        model.respond = "Noted."
        await fill(hub, *size)
        await hub.start()
        await until(lambda: settled(hub))
        await hub.ask("hello")
        await until(lambda: is_indexed(hub), 120)
        yield hub


async def main(scratch: Path) -> None:
    async with ModelServer() as model:
        tables = []
        for size in (SMALL, LARGE):
            async with hub_of(scratch, model, size) as hub:
                tables.append(await routes(hub))
        columns = "  first     ms  stall    MiB"
        print(f"{'':36}{'small home':>28}{'large home':>28}\n{'':36}{columns * 2}")
        for name in tables[0]:
            print(f"{name:36}{tables[0][name]}{tables[1][name]}")
        print(f"\n{'':36}     ms  stall    MiB")
        for megabytes in (0.1, 1):
            async with hub_of(scratch, model, SMALL) as hub:
                await large_jobs(hub, model, megabytes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
