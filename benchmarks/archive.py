"""Time ``tau session`` on a long Pi session: ``python benchmarks/archive.py [ENTRIES ...]``."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

TAU = str(Path(sys.executable).with_name("tau"))
WORDS = "The dough rests for an hour, and is then folded twice more. " * 5


def pi_records(count: int) -> Iterator[dict[str, object]]:
    yield {"type": "session", "version": 3, "id": "long", "cwd": "/tmp/project"}
    for number in range(count):
        call = {"type": "toolCall", "id": f"call_{number}", "name": "read", "arguments": {"n": 1}}
        text = [{"type": "text", "text": WORDS}]
        message = [
            {"role": "user", "content": text},
            {"role": "assistant", "content": [call], "usage": {"input": 900, "output": 9}},
            {"role": "toolResult", "toolCallId": f"call_{number - 1}", "content": text},
            {"role": "assistant", "content": text, "usage": {"input": 990, "output": 70}},
        ][number % 4]
        link = {"id": f"{number:08x}", "parentId": f"{number - 1:08x}" if number else None}
        link["timestamp"] = "2026-01-01T12:00:00Z"
        if number % 400 == 399:
            kept = f"{number - 19:08x}"
            yield link | {"type": "compaction", "summary": WORDS, "firstKeptEntryId": kept}
        else:
            yield link | {"type": "message", "message": message}


def run(folder: Path, *arguments: str) -> None:
    began, env = time.perf_counter(), os.environ | {"TAU_HOME": str(folder / "home")}
    command = [TAU, "session", *arguments]
    child = subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    wall_s, cpu_s = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(f"  {' '.join(arguments):24} {wall_s:6.2f} s, {cpu_s:6.2f} s of CPU, {mib:4.0f} MiB")


def measure(count: int, folder: Path) -> None:
    with (folder / "pi.jsonl").open("w") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in pi_records(count))
        name = {"type": "session_info", "id": "name", "parentId": f"{count - 1:08x}"}
        file.write(json.dumps(name | {"name": "long"}))
    print(f"{count:,} entries, {(folder / 'pi.jsonl').stat().st_size / 2**20:.1f} MiB")
    run(folder, "import", "pi.jsonl")
    run(folder, "list")
    run(folder, "show", "long")
    run(folder, "export", "long", "out.jsonl")
    run(folder, "export", "long", "out.html")
    run(folder, "delete", "long", "--yes")


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or [100, 10_000, 100_000]):
        with tempfile.TemporaryDirectory() as scratch:
            measure(size, Path(scratch))
