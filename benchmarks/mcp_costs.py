"""What MCP costs a hub, unused and in use. Run it as ``python -m benchmarks.mcp_costs``."""

import asyncio
import json
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import psutil

from hub.services.mcp_clients.tools import tool_name
from tests.mcp.helpers import configure, connect, server_in, toy, trust, use, write_servers
from tests.support.hub_process import HubProcess
from tests.support.model_server import ModelServer

ROUNDS = 15
MEGABYTE = "word " * 200_000
OTHER_SERVICES = ["a2a", "memory", "scheduler", "skills", "telegram", "voice", "web"]


def resident_mib(hub: HubProcess) -> float:
    return psutil.Process(hub.process.pid).memory_info().rss / 2**20


async def timed_ms(work: Awaitable[object]) -> float:
    began = time.perf_counter()
    await work
    return (time.perf_counter() - began) * 1000


def cpu_s(hub: HubProcess) -> float:
    """With that of the workers that have ended."""
    return sum(psutil.Process(hub.process.pid).cpu_times()[:4])


async def measure(hub: HubProcess, label: str, work: Callable[[], Awaitable[object]]) -> None:
    await work()
    before = cpu_s(hub)
    took = statistics.median([await timed_ms(work()) for _ in range(ROUNDS)])
    print(f"{label}: {took:.0f} ms, {(cpu_s(hub) - before) / ROUNDS * 1000:.0f} ms of CPU")


async def unused(hub: HubProcess) -> None:
    choices = {"off": OTHER_SERVICES, "idle": [*OTHER_SERVICES, "mcp", "mcp_clients"]}
    samples: dict[str, list[tuple[float, float]]] = {label: [] for label in choices}
    for label in list(choices) * 5:
        hub.settings["components"] = {"hub": {"services": choices[label]}}
        await hub.start()
        await hub.ask("Hello.")
        samples[label].append((cpu_s(hub), resident_mib(hub)))
        await hub.stop()
    for label, found in samples.items():
        seconds, mib = map(statistics.median, zip(*found, strict=True))
        print(f"MCP {label}: {seconds:.2f} s of CPU to the first reply, {mib:.1f} MiB")


async def loading_the_sdk(hub: HubProcess) -> None:
    async def first_request() -> None:
        async with connect(hub, hub.token):
            pass

    await hub.service("mcp", "running")
    loading, waits = asyncio.create_task(timed_ms(first_request())), []
    while not loading.done():
        waits.append(await timed_ms(hub.get("/health")))
        await asyncio.sleep(0.02)
    print(
        f"first request: {loading.result():.0f} ms, then {resident_mib(hub):.1f} MiB; "
        f"slowest /health meanwhile: {max(waits):.0f} ms"
    )


async def as_server(hub: HubProcess, model: ModelServer, transport: str) -> None:
    async with connect(hub, hub.token, transport) as client:

        async def ask(text: str) -> None:
            await client.call_tool("ask", {"text": "/new"})
            model.script.append(text)
            await client.call_tool("ask", {"text": "Hello."})

        call = partial(client.call_tool, "mcp__toy__echo")
        for label, work in {
            "tools/list": client.list_tools,
            "/new and ask": partial(ask, "Hello."),
            "/new and ask, 1 MB back": partial(ask, MEGABYTE),
            "an offered tool": partial(call, {"text": "Hello."}),
            "an offered tool, 1 MB of arguments": partial(call, {"text": MEGABYTE}),
        }.items():
            await measure(hub, f"  served over {transport}, {label}", work)


async def as_client(hub: HubProcess, model: ModelServer) -> None:
    async def afresh(name: str, **arguments: object) -> None:
        await hub.ask("/new")
        await use(hub, model, name, **arguments)

    def calling(tool: str, **arguments: object) -> Callable[[], Awaitable[None]]:
        return partial(afresh, tool_name("toy", tool), **arguments)

    turns = {
        "a built-in tool": partial(afresh, "current_time"),
        "a call": calling("pid"),
        "a call whose schema has a pattern": calling("look.up/code", code="UP"),
        "a call, 1 MB back": calling("flood", chars=len(MEGABYTE)),
    }
    await hub.ask("Hello.")
    if "mcp_find" in model.requests[-1].tools:
        turns["a search"] = partial(afresh, "mcp_find", query="polish widget137")
    bare, now = (len(json.dumps(model.requests[n].body["tools"])) for n in (0, -1))
    print(f"  they add {now - bare:,} bytes to the prompt")
    for label, work in turns.items():
        await measure(hub, f"  /new and a turn with {label}", work)


async def main(home: Path) -> None:
    async with ModelServer() as model, HubProcess(home, model.url) as hub:
        model.chunk_chars = len(MEGABYTE)  # or the model's stream would be what is timed
        await unused(hub)
        await hub.start()
        await loading_the_sdk(hub)
        trust(hub, "toy")
        for count in (10, 1000):
            await hub.stop()
            gadgets = range(count - 9)  # the toy has nine tools of its own
            offered = ["echo", *(f"gadget_{n}" for n in gadgets)]
            configure(hub, "mcp", tools=[tool_name("toy", name) for name in offered])
            write_servers(hub, toy=toy(str(len(gadgets))))
            await hub.start()
            await server_in(hub, "toy", "running")
            print(f"{count} tools")
            await as_client(hub, model)
            for transport in ("http", "stdio"):
                await as_server(hub, model, transport)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (home := Path(folder) / "home").mkdir()
        asyncio.run(main(home))
