"""A turn at the end of a long session. Run it as ``python -m benchmarks.long_session [BACKEND]``.

Each session ends in the same exchanges, so that the model gets the same amount.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tau_core import Config, open_session_store
from tau_core.messages import AssistantMessage, Text, UserMessage
from tau_core.sessions.entries import Compaction, Elision, new_id
from tau_core.sessions.moves import go_to
from tau_core.sessions.tree import Session
from tau_core.trace import Trace
from tests.support.hub_process import HubProcess
from tests.support.model_server import ModelServer
from tests.support.waiting import until

SHORT, LONG, SEEN = 100, 100_000, 40  # entries
STARTS, WARM_TURNS, STRETCH = 7, 5, 500
COMMANDS = ("/tree", "/undo", "/label here", "/clone", "/resume")
EXCHANGE = (UserMessage((Text("What is next? " * 8),)), AssistantMessage((Text("This. " * 40),)))


async def talk(session: Session, entries: int) -> None:
    await session.append(new_id(), *EXCHANGE * (entries // 2))


async def compactions(session: Session, entries: int) -> None:
    await talk(session, entries)
    await session.append(new_id(), Compaction("A summary.", None, Trace()))


async def branches(session: Session, entries: int) -> None:
    start = session.leaf
    await talk(session, entries)
    await go_to(session, new_id(), start)


async def elisions(session: Session, entries: int) -> None:
    known = len(session.context.verbatim)
    await talk(session, entries)
    shown = list(session.context.verbatim)
    await session.append(new_id(), Elision(shown[known], shown[-1]))


async def fill(config: Config, lengthen, entries: int) -> None:
    store = open_session_store(config)
    session = await Session.open(store, "main")
    await talk(session, 2)
    while (missing := entries - SEEN - await store.length("main")) > 1:
        await lengthen(session, min(missing, STRETCH))
    await talk(session, SEEN)
    await store.close()


async def turn_ms(hub: HubProcess, text: str = "hello") -> float:
    """From sending to the hub's word that it is done."""
    async with await hub.request("GET", "/events") as events:
        began = time.monotonic()
        await hub.send(text)
        async for line in events.content:
            if line.startswith(b'data: {"type":"done"'):
                assert b'"answered"' in line, line
                break
    return (time.monotonic() - began) * 1000


async def time_commands(hub: HubProcess) -> None:
    for command in COMMANDS:
        running, slowest = asyncio.create_task(turn_ms(hub, command)), 0.0
        while not running.done():
            began = time.monotonic()
            await hub.get("/health")
            slowest = max(slowest, time.monotonic() - began)
            await asyncio.sleep(0.005)
        print(f"  {command:12} {await running:6.0f} ms, slowest /health {slowest * 1000:.0f} ms")


async def settled(hub: HubProcess) -> bool:
    services = (await hub.get("/status"))["services"].values()
    return all(service["state"] != "starting" for service in services)


async def compare(scratch: Path, model: ModelServer, lengthen, backend: str) -> None:
    """The two sizes take turns, so that a busy machine slows both."""
    homes = [Path(tempfile.mkdtemp(dir=scratch)) for _ in (SHORT, LONG)]
    async with HubProcess(homes[0], model.url) as short, HubProcess(homes[1], model.url) as long:
        first, warm = {short: [], long: []}, {short: [], long: []}
        for hub, entries in ((short, SHORT), (long, LONG)):
            hub.settings["sessions"] = {"backend": backend}
            hub.configure()
            await fill(Config.load(hub.home), lengthen, entries)
        for _ in range(STARTS):
            sizes = set()
            for hub in first:
                await hub.start()
                await until(lambda hub=hub: settled(hub))
                first[hub].append(await turn_ms(hub))
                warm[hub] += [await turn_ms(hub) for _ in range(WARM_TURNS)]
                sizes.add(len(model.requests[-1].messages))
                await hub.stop()
            assert len(sizes) == 1, sizes
        for name, times in (("first after start", first), ("warm", warm)):
            few, many = map(statistics.median, times.values())
            print(f"{lengthen.__name__:12} {name:18} {few:6.1f} {many:6.1f} ms {many / few:5.2f}x")
        if lengthen is compactions:  # its path is the longest
            await long.start()
            await time_commands(long)


async def main(scratch: Path, backend: str = "sqlite") -> None:
    print(f"{backend}: {SHORT:,} entries, {LONG:,} entries, ratio")
    async with ModelServer() as model:
        for lengthen in (compactions, branches, elisions):
            await compare(scratch, model, lengthen, backend)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder), *sys.argv[1:]))
