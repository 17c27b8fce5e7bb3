"""The hub's memory over many starts and stops. HUBSLICE_LOAD=0.2 runs a fifth of them."""

import asyncio
import sqlite3
from contextlib import closing
from http import HTTPStatus
from importlib.resources import files

from benchmarks.figures import Figure
from benchmarks.load.campus import OURS, cluster_for, hub_with, scaled
from tests.support.hubs import eventually

USERS, LEGS, TIMES_A_LEG = 50, 10, scaled(20)
STARTS = USERS * LEGS * TIMES_A_LEG
CONFIG = OURS + files("benchmarks.load").joinpath("come_and_go.py").read_text()
MIB = 2**20


def _runs_charged(hub):
    with closing(sqlite3.connect(hub.local.directory / "hubslice.sqlite")) as db:
        return db.execute("SELECT count(*) FROM hubslice_ledger").fetchone()[0]


async def _memory_after_each_leg():
    with cluster_for(USERS) as plane:
        async with hub_with(plane, CONFIG, USERS) as crowd:
            sizes = []
            for _ in range(LEGS):
                status, _ = await crowd.call("POST", f"/come-and-go/{TIMES_A_LEG}", crowd.profiles)
                assert status == HTTPStatus.OK, crowd.hub.log[-3000:]
                sizes.append(crowd.process.memory_info().rss / MIB)
            eventually(lambda: _runs_charged(crowd.hub) == STARTS)
            return sizes


def run():
    sizes = asyncio.run(_memory_after_each_leg())
    warm, last = sizes[LEGS // 5 - 1], sizes[-1]
    return [
        Figure(
            f"The hub's resident memory over {STARTS} starts and stops (real spawners, ledger and "
            "control plane; kubelets stood in for; JupyterHub's tokens and proxy left out)",
            f"{', '.join(f'{size:.0f}' for size in sizes)} MiB, after each tenth",
            "",
            f"at most 5% more than after a fifth (is {last / warm - 1:+.1%})",
            last <= 1.05 * warm,
        )
    ]
