"""What the sandbox and its checkpoint cost. Run it as ``python -m benchmarks.sandbox SRT``.

``SRT`` is the path of the ``srt`` command of npm's ``@anthropic-ai/sandbox-runtime``.
"""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.speed import Bench, report
from tests.support.hub_process import HubProcess
from tests.support.model_server import Call, ModelServer
from tests.support.telegram import Telegram

SIZES = (5_000, 25_000, 100_000)
PER_FOLDER, RUNS, PAUSE_S = 50, 15, 0.2
COMMAND = "echo ready"


def fill(folder: Path, count: int) -> None:
    for number in range(count):
        group = number // PER_FOLDER
        file = folder / f"part{group // PER_FOLDER}/folder{group}/file{number}.txt"
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"line of file {number}\n" * 50)


def srt_time(srt: str, folder: Path) -> float:
    since = time.monotonic()
    subprocess.run([srt, "-c", COMMAND], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - since


async def turn_time(bench: Bench) -> float:
    await asyncio.sleep(PAUSE_S)
    bench.model.script = [Call("bash", {"command": COMMAND}), "Done."]
    seconds = await bench.answer_time()
    result = bench.model.requests[-1].messages[-1]["content"]
    assert result.strip() == "ready", result
    return seconds


async def main(srt: str, home: Path) -> bool:
    folder, turns = home / "workspace", {}
    async with ModelServer() as model, Telegram() as telegram, HubProcess(home, model.url) as hub:
        del hub.env["PYTHONPATH"]  # no test tools
        telegram.connect(hub)
        bench = Bench(hub, model, telegram)
        await bench.answer_time(start_hub=True)
        for size in SIZES:
            await asyncio.to_thread(fill, folder, size)
            report(f"first turn, {size:,} files", await turn_time(bench), "s")
            turns[size] = statistics.median([await turn_time(bench) for _ in range(RUNS)])
            report(f"turn, {size:,} files", turns[size] * 1000, "ms")
            if size == SIZES[0]:
                times = [await asyncio.to_thread(srt_time, srt, folder) for _ in range(RUNS)]
                report("srt command", statistics.median(times) * 1000, "ms")
    share = turns[SIZES[0]] / statistics.median(times)
    growth = max(turns[size] / turns[SIZES[0]] / (size / SIZES[0]) for size in SIZES[1:])
    report("turn / srt command", share, "(at most 0.2)")
    report("growth of time / of files", growth, "(at most 1)")
    return share <= 0.2 and growth <= 1


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "home").mkdir(mode=0o700)
        is_met = asyncio.run(main(str(Path(sys.argv[1]).absolute()), Path(scratch, "home")))
    sys.exit(0 if is_met else 1)
