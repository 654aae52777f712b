"""Schedules, skills, memory and the built-in tools, small and large, through a real hub.

    python -m benchmarks.assistant [schedules] [skills] [memory] [tools]

The model answers at once. CPU is that of the hub and its workers, and leaves out a command's own.
A stall is the longest wait of a small request, sent every 20 ms beside the work.
"""

import argparse
import asyncio
import os
import random
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
from aiohttp import web

from hub.approvals.grants import Grants
from hub.journal import Journal
from hub.journal.state import StateStore
from hub.services.scheduler import NAME
from hub.services.scheduler.entries import NO_WINDOW
from hub.services.scheduler.store import ScheduleStore
from hub.services.scheduler.timing import Timing
from tau_core.config import Config
from tau_core.home import Home
from tests.support.hub_process import HubProcess
from tests.support.model_server import Call, ModelServer, text_of
from tests.support.waiting import until

IDLE_S = 3
DUE_IN_S = 4
PROBE_S = 0.02

chance = random.Random(1)
WORDS = ["".join(chance.choices("aeioubdklmnrst", k=chance.randint(3, 9))) for _ in range(5000)]


def prose(words: int) -> str:
    return " ".join(chance.choices(WORDS, k=words))


class Bench:
    def __init__(self, hub: HubProcess, model: ModelServer) -> None:
        self.hub, self.model = hub, model

    def put(self, name: str, text: str) -> None:
        path = self.hub.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    async def start(self) -> None:
        began = time.perf_counter()
        await self.hub.start()
        await self.say("hello")
        self._report("start to first reply", time.perf_counter() - began, self._cpu_s(), 0)

    async def time(self, label: str, *steps: Awaitable[object]) -> None:
        """One row, with the mean of ``steps``."""
        waits = [0.0]

        async def probe() -> None:
            while True:
                await asyncio.sleep(PROBE_S)
                sent = time.perf_counter()
                await self.hub.get("/approvals")
                waits.append(time.perf_counter() - sent)

        probing = asyncio.create_task(probe())
        began, cpu_s = time.perf_counter(), self._cpu_s()
        for step in steps:
            await step
        wall_s, cpu_s = time.perf_counter() - began, self._cpu_s() - cpu_s
        probing.cancel()
        self._report(label, wall_s / len(steps), cpu_s / len(steps), max(waits))

    async def idle(self) -> None:
        await asyncio.sleep(IDLE_S)  # for the index to catch up
        before = self._cpu_s()
        await asyncio.sleep(IDLE_S)
        self._report("idle", IDLE_S, self._cpu_s() - before, 0)

    async def say(self, text: str) -> None:
        """Wait for the end of the turn, and approve what it asks."""
        events = self.hub.events
        events.clear()
        await self.hub.send(text)
        while True:
            kind = events.pop(0)["type"] if events else await asyncio.sleep(0.001)
            if kind == "done":
                return
            if kind == "approval":
                approval = await self.hub.pending_approval()
                await self.hub.post(f"/approvals/{approval['id']}", approve=True)

    async def use(self, tool: str, expected: str, **arguments: object) -> None:
        """A turn with one call, whose result must hold ``expected``."""
        self.model.script = [Call(tool, arguments), "Done."]
        await self.say("go")
        result = text_of(self.model.requests[-1].messages[-1])
        assert expected in result, result[:500]

    async def tau(self, *words: str) -> None:
        finished = await self.hub.tau(*words)
        assert not finished.code, finished.err

    def _cpu_s(self) -> float:
        return sum(psutil.Process(self.hub.process.pid).cpu_times()[:4])

    def _report(self, label: str, wall_s: float, cpu_s: float, stall_s: float) -> None:
        held = psutil.Process(self.hub.process.pid).memory_info().rss / 2**20
        figures = f"{wall_s * 1e3:9.1f}{cpu_s * 1e3:9.1f}{stall_s * 1e3:9.0f}{held:9.0f}"
        print(f"  {label:<38}{figures}", flush=True)


@asynccontextmanager
async def fresh_hub(title: str) -> AsyncIterator[Bench]:
    print(f"{title:<40}{'ms':>9}{'CPU ms':>9}{'stall ms':>9}{'MiB':>9}")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        Home(home).prepare()
        async with ModelServer() as model, HubProcess(home, model.url) as hub:
            del hub.env["PYTHONPATH"]
            hub.settings["ui"] = {"timezone": "Europe/Berlin"}
            hub.configure()
            yield Bench(hub, model)


async def store_entries(home: Home, timings: list[Timing]) -> None:
    journal = Journal(home)
    grants = Grants(config := Config.load(home), journal, lambda _: None)
    store = ScheduleStore(config, StateStore(journal, NAME), grants, time.time)
    for number, timing in enumerate(timings):
        await store.add(str(number), prose(8), timing, NO_WINDOW)
    await journal.close()


async def schedules(count: int) -> None:
    async with fresh_hub(f"{count:,} schedules") as bench:
        lines = (f"{n % 60} {n % 24} {n % 28 + 1} * *" for n in range(count))
        await store_entries(Home(bench.hub.home), [Timing("UTC", cron=line) for line in lines])
        await bench.start()
        await bench.time("/remind", *(bench.say("/remind in 2 days tea") for _ in range(20)))
        await bench.time("/schedule", *(bench.say("/schedule") for _ in range(10)))
        await bench.time("the tool: add", bench.use("schedule", "is set", text="tea", at="9:00"))
        await bench.time("the tool: list", bench.use("schedule", "tea", text="tea", action="list"))
        await bench.time("tau schedule add", bench.tau("schedule", "add", "in 3h tea"))
        await bench.time("tau schedule list", bench.tau("schedule", "list"))
        await bench.idle()
    async with fresh_hub(f"{count:,} reminders due at once") as bench:
        due = time.time() + DUE_IN_S
        await store_entries(Home(bench.hub.home), [Timing("UTC", due)] * count)
        await bench.hub.start()
        await asyncio.sleep(due - time.time())

        def all_are_noted() -> bool:
            return sum(event["type"] == "done" for event in bench.hub.events) >= count

        await bench.time("until the last", until(all_are_noted, 120))
        await bench.time("the next turn", bench.say("hello"))


async def skills(count: int) -> None:
    async with fresh_hub(f"{count:,} skills") as bench:
        for number in range(count):
            document = f"---\nname: s{number}\ndescription: {prose(30)}\n---\n{prose(600)}"
            bench.put(f"skills/s{number}/SKILL.md", document)
        await bench.start()
        await bench.time("a turn", *(bench.say("hello") for _ in range(30)))
        for command in ("/reload", "/help", "/skill:s3 now"):
            await bench.time(command, *(bench.say(command) for _ in range(5)))


async def memory(count: int) -> None:
    async with fresh_hub(f"{count:,} facts") as bench:
        facts = (f"- {prose(8)} n{n}x (2027-01-02, telegram)\n" for n in range(count))
        bench.put("memory/MEMORY.md", "".join(facts))
        await bench.start()
        await bench.time("a turn", *(bench.say("hello") for _ in range(30)))
        await bench.time("recall, the first", bench.use("recall", "n7x", query="n7x"))
        await bench.time("recall", bench.use("recall", "n8x", query="n8x"))
        await bench.time("remember", bench.use("remember", "Remembered", text="A red kettle"))
        await bench.time("recall, after that", bench.use("recall", "red kettle", query="kettle"))
        await bench.time("forget", bench.use("forget", "Forgot", fact="red kettle"))
        await bench.time("/memory", bench.say("/memory"))
        await bench.time("/memory WORD", bench.say("/memory n7x"))


def filling(size: int, line: str) -> Iterator[str]:
    while (size := size - len(text := line.format(prose(10), chance.choice(WORDS)))) > 0:
        yield text


@asynccontextmanager
async def serving(page: str) -> AsyncIterator[str]:
    async def answer(request: web.BaseRequest) -> web.Response:
        return web.Response(text=page, content_type="text/html")

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/docs/page"
    finally:
        await runner.cleanup()


async def tools(size: int, files: int) -> None:
    """``edit`` and ``write`` get less than ``size`` and ``web_fetch`` a quarter: their limits."""
    page = "".join(filling(size // 4, '<p>{0} <a href="/wiki/{1}">{1}</a></p>\n'))
    async with fresh_hub(f"{size:,} bytes, {files:,} files") as bench, serving(page) as url:
        lines = [*filling(size, "{} {}\n"), "THE END\n"]
        bench.put("workspace/long.txt", "".join(lines))
        bench.put("workspace/half.txt", "".join(lines[len(lines) // 2 :]))
        for number in range(files):
            bench.put(f"workspace/tree/{number % 500}/{number}.txt", prose(40))
        bench.put("workspace/tree/z/last.md", "THE END")
        await bench.start()
        edit = {"path": "half.txt", "old_text": "THE END", "new_text": "FIN"}
        for label, expected, arguments in (
            ("read the start", lines[0], {"path": "long.txt"}),
            ("read the end", "THE END", {"path": "long.txt", "offset": len(lines)}),
            ("grep the file", "THE END", {"path": "long.txt", "pattern": "THE E.D"}),
            ("edit half the size", "Wrote", edit),
            ("write over it", "Wrote", {"path": "half.txt", "content": prose(500)}),
            ("ls", "z/", {"path": "tree"}),
            ("find in the tree", "last.md", {"pattern": "*.md"}),
            ("grep the tree", "last.md", {"path": "tree", "pattern": "THE E.D"}),
            ("bash cat", "THE END", {"command": "cat long.txt"}),
            ("web_fetch a quarter of the size", "/wiki/", {"url": url}),
        ):
            await bench.say("/new")
            await bench.time(label, bench.use(label.split()[0], expected, **arguments))


SIZES = {
    schedules: [(10,), (1000,)],
    skills: [(5,), (500,)],
    memory: [(50,), (50_000,)],
    tools: [(20_000, 50), (20_000_000, 50_000)],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help="the default is all")
    parts = parser.parse_args().parts
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for part, sizes in SIZES.items():
        for size in sizes if not parts or part.__name__ in parts else ():
            asyncio.run(part(*size))
    print(f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
