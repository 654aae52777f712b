"""Time large replies and files through a real hub and the simulated Telegram.

    python -m benchmarks.telegram_sizes

Each case gets a fresh hub. A stall is the slowest of the requests that are made to its control API
meanwhile, and memory is how far its resident size rose.
"""

import asyncio
import contextlib
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil

from tests.support.hub_process import HubProcess
from tests.support.model_server import ModelServer
from tests.support.telegram import OWNER, Telegram
from tests.support.waiting import until

END = "the-end"
REPLIES = {  # an opening, what is repeated, and a closing
    "prose": ("", "Some **bold** words and `code`, then a plain sentence to fill it.\n\n", ""),
    "one line": ("", "abcdefghij", ""),
    "code fence": ("```python\n", "value = compute(first, second)  # a remark\n", "```"),
    "table": ("| a | b | c |\n|-|-|-|\n", "| one | two | 3.14 |\n", ""),
}


async def reply(shape, size, hub, telegram, model):
    opening, body, closing = REPLIES[shape]
    model.script = [f"{opening}{body * (size // len(body))}{closing}\n\n{END}"]
    model.chunk_chars = 4000
    telegram.say("go")

    def has_ended():
        last = telegram.chats[OWNER][-1]
        return END.encode() in (last.file[1] if last.file else last.text.encode())[-20:]

    await until(has_ended)


async def file_in(size, hub, telegram, model):
    telegram.say(document=telegram.upload(bytes(size), file_name="big.bin"))
    await telegram.sees("big.bin")


async def file_out(size, hub, telegram, model):
    with (hub.home / "big.bin").open("wb") as file:
        file.truncate(size)
    telegram.say('use share {"path": "big.bin", "caption": "big"}')
    await until(lambda: any(shown.file for shown in telegram.chats[OWNER]))


async def watch(hub, stalls, sizes):
    process = psutil.Process(hub.process.pid)

    async def weigh():
        while True:
            sizes.append(process.memory_info().rss)
            await asyncio.sleep(0.002)

    async with asyncio.TaskGroup() as group:
        group.create_task(weigh())
        while True:
            began = time.perf_counter()
            await hub.get("/approvals")
            stalls.append(time.perf_counter() - began)
            await asyncio.sleep(0.005)


async def measure(name, case, size):
    async with contextlib.AsyncExitStack() as stack:
        home = Path(tempfile.mkdtemp(dir=stack.enter_context(tempfile.TemporaryDirectory())))
        model = await stack.enter_async_context(ModelServer())
        telegram = await stack.enter_async_context(Telegram())
        hub = await stack.enter_async_context(HubProcess(home, model.url))
        telegram.connect(hub)
        await hub.start()
        telegram.say("**warm** up")
        await telegram.sees("warm")
        stalls, sizes = [], [psutil.Process(hub.process.pid).memory_info().rss]
        watcher = asyncio.create_task(watch(hub, stalls, sizes))
        began = time.perf_counter()
        await case(size, hub, telegram, model)
        took = time.perf_counter() - began
        watcher.cancel()
        print(
            f"{name:<11} {size / 1e6:>4g} MB {took * 1000:>6.0f} ms  "
            f"stall {max(stalls, default=took) * 1000:>4.0f} ms  "
            f"memory +{(max(sizes) - sizes[0]) / 2**20:>3.0f} MiB  "
            f"messages {len(telegram.chats[OWNER]) - 1}"
        )


async def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    cases = [(shape, partial(reply, shape), 1_000_000) for shape in REPLIES]
    cases += [("file in", file_in, 20_000_000), ("file out", file_out, 20_000_000)]
    for name, case, size in cases:
        await measure(name, case, size // 10)
        await measure(name, case, size)


if __name__ == "__main__":
    asyncio.run(main())
