"""How fast and how large the hub is. Run it as ``python -m benchmarks.speed``."""

import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.hub_process import HubProcess
from tests.support.model_server import ModelServer, echo
from tests.support.telegram import OWNER, Telegram
from tests.support.waiting import until

STARTS = 7
TIMED_TURNS, PAUSE_S, TURNS = 30, 0.5, 200
CROWD, SLOW_MODEL_S = range(1000, 1050), 0.5


class Bench:
    def __init__(self, hub: HubProcess, model: ModelServer, telegram: Telegram) -> None:
        self.hub, self.model, self.telegram = hub, model, telegram

    async def answer_time(self, chats=(OWNER,), start_hub: bool = False) -> float:
        """Write in each chat; the seconds until Telegram has the last reply."""
        calls, known, since = self.telegram.calls, len(self.telegram.calls), time.monotonic()
        for chat in chats:
            self.telegram.say("hello", user=chat)
        if start_hub:
            await self.hub.spawn()

        def replies():
            sent = [call.at for call in calls[known:] if call.method == "sendMessage"]
            return len(sent) == len(chats) and sent

        return max(await until(replies)) - since

    async def start_up(self) -> None:
        times = []
        for _ in range(STARTS):
            await self.hub.stop()
            times.append(await self.answer_time(start_hub=True))
            await asyncio.sleep(1)
        report("start to first reply", statistics.median(times), "s")

    async def conversation(self) -> None:
        times = []
        for _ in range(TIMED_TURNS):
            await asyncio.sleep(PAUSE_S)
            times.append(await self.answer_time())
        report("message to reply", statistics.median(times) * 1000, "ms")
        for _ in range(TURNS - TIMED_TURNS):
            await self.answer_time()
        memory = psutil.Process(self.hub.process.pid).memory_info().rss
        report(f"memory after {TURNS} turns", memory / 2**20, "MiB")
        first_request = json.dumps(self.model.requests[0].body, separators=(",", ":"))
        report("first request", len(first_request.encode()), "bytes")

    async def crowd(self) -> None:
        async def slowly(request):
            await asyncio.sleep(SLOW_MODEL_S)
            return echo(request)

        self.model.respond = slowly
        report(f"{len(CROWD)} new chats at once", await self.answer_time(CROWD), "s")
        self.model.respond = echo


def report(name: str, value: float, unit: str) -> None:
    print(f"{name:28} {value:8.4g} {unit}", flush=True)


async def main(home: Path) -> None:
    async with ModelServer() as model, Telegram() as telegram, HubProcess(home, model.url) as hub:
        del hub.env["PYTHONPATH"]  # no test tools
        telegram.connect(hub, users=(OWNER, *CROWD))
        bench = Bench(hub, model, telegram)
        await bench.answer_time(start_hub=True)
        for measure in (bench.start_up, bench.conversation, bench.crowd):
            await measure()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "home").mkdir(mode=0o700)
        asyncio.run(main(Path(scratch, "home")))
