"""What the soak reads off a hub at rest, and the rule by which each reading must level off."""

import os
import statistics

import psutil

from tests.support.hub_process import HubProcess

Sample = dict[str, float]

# Of the samples of the hub's longest life, the first third is its warm-up. The median of the last
# third may lie this far above that of the middle third. Sockets come and go with three pools.
ALLOWED_RISE = {"MiB": 2, "files": 1, "sockets": 16, "threads": 1, "tasks": 2, "children": 1}
ALLOWED_SLOWING = 1.25
COST = "CPU ms a turn"
POOL = "pooled"  # asyncio's threads. It adds one whenever all are busy, so only its cap is judged
POOL_CAP = min(32, (os.cpu_count() or 1) + 4)


def cpu_s(hub: HubProcess) -> float:
    times = psutil.Process(hub.process.pid).cpu_times()
    return float(times.user + times.system)


async def read_gauges(hub: HubProcess) -> Sample:
    tasks, pool = int(await hub.ask("/tasks")), int(await hub.ask("/pool"))
    process = psutil.Process(hub.process.pid)
    sockets = len(process.net_connections("tcp"))
    return {
        "MiB": process.memory_info().rss / 2**20,
        "files": process.num_fds() - sockets,
        "sockets": sockets,
        "threads": process.num_threads() - pool,
        POOL: pool,
        "tasks": tasks,
        "children": len(process.children(recursive=True)),
    }


def still_rising(samples: list[Sample]) -> list[str]:
    third, findings = len(samples) // 3, []
    for gauge in samples[0]:
        values = [sample[gauge] for sample in samples]
        middle, last = map(statistics.median, (values[-2 * third : -third], values[-third:]))
        others = {COST: middle * ALLOWED_SLOWING, POOL: POOL_CAP}
        if last > (others[gauge] if gauge in others else middle + ALLOWED_RISE[gauge]):
            findings.append(f"{gauge} rose from {middle:.1f} to {last:.1f}")
    return findings
