"""Many running servers, and a noisy one among them, beside stock KubeSpawner.

The hub, its proxy and the control plane are real. Users, kubelets and Jupyter servers are stood in
for. HUBSLICE_LOAD=0.2 runs it at a fifth of the size.
"""

import asyncio
from http import HTTPStatus
from typing import NamedTuple

from benchmarks.figures import Figure
from benchmarks.load.campus import OURS, STOCK, cluster_for, hub_with, names_of, scaled
from benchmarks.load.crowd import Strain, in_turns
from benchmarks.load.routine import NOISY_CONNECTIONS, ONE_LAB_IN, Routine

RUNNING = scaled(2000)
FILLING_AT_ONCE, TRIES = 50, 3
SECONDS = 60  # twice KubeSpawner's time between two polls
USERS = names_of(RUNNING)
STOOD_IN = "real hub and control plane; kubelets and Jupyter servers stood in for"


class Day(NamedTuple):
    steady: Strain
    routine: Routine
    noisy: Strain | None = None
    noise: dict[int, int] | None = None


async def _lost_of(crowd, users):
    ready = await in_turns(crowd.start, users, FILLING_AT_ONCE)
    return [user for user, is_ready in zip(users, ready, strict=True) if not is_ready]


async def _first_day(config):
    with cluster_for(RUNNING) as plane:
        async with hub_with(plane, config, RUNNING) as crowd:
            missing = USERS
            for _ in range(TRIES):
                missing = await _lost_of(crowd, missing)
            assert not missing, crowd.hub.log[-3000:]
            routine = Routine(crowd, USERS)
            if config is OURS:
                await routine.add_hubslice()
            _, steady = await crowd.strain(routine.go_on(SECONDS))
            day = Day(steady, routine)
            if config is OURS:
                noise, noisy = await crowd.strain(routine.go_on_with_noise(SECONDS))
                return day._replace(noise=noise, noisy=noisy)
            return day


def _of_running(ours, stock):
    yield Figure(
        f"Someone's request while {RUNNING} servers run ({STOOD_IN}). All report activity; under "
        f"HubSlice also usage, and one in {ONE_LAB_IN} polls as an open Lab does",
        *(
            f"{day.steady.latency}; hub at {day.steady.share_of_a_core:.0%} of a core"
            for day in (ours, stock)
        ),
        f"p99 no worse, and no call fails ({ours.routine.failures} did)",
        ours.steady.p99 <= stock.steady.p99 and not ours.routine.failures,
    )
    calls, refused = sum(ours.noise.values()), ours.noise[HTTPStatus.TOO_MANY_REQUESTS]
    yield Figure(
        f"The same while a server calls HubSlice without pause on {NOISY_CONNECTIONS} connections",
        f"{ours.noisy.latency}; hub at {ours.noisy.share_of_a_core:.0%} of a core; "
        f"{refused} of {calls} calls refused",
        f"{ours.steady.latency} without it",
        "median at most 5 ms more, and p99 at most 50 ms more",
        ours.noisy.median <= ours.steady.median + 5 and ours.noisy.p99 <= ours.steady.p99 + 50,
    )


def run():
    days = [asyncio.run(_first_day(config)) for config in (OURS, STOCK)]
    return list(_of_running(*days))
