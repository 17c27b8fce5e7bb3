"""Hundreds of starts at once, beside stock KubeSpawner, on the stand-ins of `load`."""

import asyncio
import statistics
import time
from typing import NamedTuple

from benchmarks.figures import Figure
from benchmarks.load.campus import OURS, STOCK, cluster_for, hub_with, names_of, scaled

STARTS, ROUNDS = scaled(500), 3
BOOT_SECONDS = (0, 12)  # the second as in `start_lag`


class Burst(NamedTuple):
    lost: int
    last_ready: float
    median_ready: float
    cpu_ms_each: float
    p99_ms: float


async def _burst(config, boot_seconds):
    first, *users = names_of(STARTS + 1)
    with cluster_for(2 * STARTS) as plane:
        async with hub_with(plane, config, STARTS + 1, boot_seconds) as crowd:
            assert await crowd.start(first)  # after which the watches are running
            began = time.perf_counter()

            async def start(user):
                return await crowd.start(user) and time.perf_counter() - began

            async def start_all():
                return await asyncio.gather(*map(start, users))

            times, strain = await crowd.strain(start_all())
    ready = list(filter(None, times))
    cpu_ms = 1000 * strain.cpu_seconds / STARTS
    return Burst(STARTS - len(ready), max(ready), statistics.median(ready), cpu_ms, strain.p99)


def _summary(bursts):
    """The most that any round lost, and the medians of the rest."""
    lost, *others = zip(*bursts, strict=True)
    return Burst(max(lost), *map(statistics.median, others))


def run():
    for boot in BOOT_SECONDS:
        rounds = [
            [asyncio.run(_burst(each, boot)) for each in (OURS, STOCK)] for _ in range(ROUNDS)
        ]
        ours, stock = both = [_summary(side) for side in zip(*rounds, strict=True)]
        yield Figure(
            f"{STARTS} starts at once, of pods that boot in {boot} s",
            *(
                f"{it.lost} lost; half ready after {it.median_ready:.1f} s, all after "
                f"{it.last_ready:.1f} s; {it.cpu_ms_each:.0f} ms of the hub's CPU each"
                for it in both
            ),
            "none lost, and no later",
            not ours.lost and ours.last_ready <= stock.last_ready,
        )
        yield Figure(
            "Someone else's request meanwhile, 99th percentile",
            *(f"{it.p99_ms:.0f} ms" for it in both),
            "at most half",
            ours.p99_ms <= stock.p99_ms / 2,
        )
