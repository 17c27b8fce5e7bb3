"""A year's report over a million ledger rows, in SQLite and PostgreSQL, without a hub."""

import asyncio
import statistics
import tempfile
import time
from datetime import date
from typing import get_args

import msgspec
import sqlalchemy as sa

from benchmarks.figures import Figure
from benchmarks.ledger import CATALOG, NOW, RUNNING, TEAMS, USERS
from hubslice_spawner.reports.report import By, Question
from hubslice_spawner.reports.reporter import Reporter
from hubslice_spawner.store.history import Batch, History
from tests.support.postgres import postgres_server
from tests.support.simulation import HOUR, Simulation, epoch

ROWS, YEAR = 10**6, 365 * 24 * HOUR
DAYS = (date(2099, 1, 29), date(2100, 1, 29))
# Runs of up to eight hours, of 600 sizes, spread evenly over people, templates and the year.
_FILL = f"""
INSERT INTO hubslice_ledger (run, part, account, user_name, server, team, cost_center, template,
    pool, cpu, memory, gpus, rate, currency, started_at, ended_at, end_reason, estimated)
WITH RECURSIVE numbers(n) AS (
    SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < :rows
), runs AS (
    SELECT n, n * 7919 % {USERS} AS u, n * 104729 % 1000003 AS r,
        {epoch(NOW) - YEAR} + n * {YEAR} / :rows AS ended FROM numbers
)
SELECT 'r' || n, 0, '1:u' || u, 'u' || u, '', 't' || (u % {TEAMS}), 'c' || (u % 20),
    'template' || (r % 12), 'pool' || (r % 4), '' || (r % 8 + 1), 1, (r % 3) || '/7',
    '0.' || (r % 25 + 417143), 'EUR', ended - r % {8 * HOUR}, ended, 'stopped', FALSE FROM runs
"""


async def _fill(hub, rows):
    """With a day's tally of use for each run."""
    await hub.database.transact(lambda db: db.execute(sa.text(_FILL), {"rows": rows}))
    for page in range(rows // 5000):
        at = epoch(NOW) - YEAR + page * 5000 * YEAR // rows
        tallies = [
            [
                f"1:u{u}",
                f"u{u}",
                f"t{u % TEAMS}",
                None,
                "slice",
                None,
                False,
                at,
                HOUR,
                *[u + 1] * 6,
            ]
            for u in range(page % 2, USERS, 2)
        ]
        batch = Batch(page + 1, msgspec.json.encode(tallies).decode())
        await History(hub.database).save_usage(batch)


async def _timed(hub, reporter, by):
    """A report's seconds, and how long each small transaction took meanwhile."""
    began, waits = time.perf_counter(), []
    report = asyncio.ensure_future(reporter.report(Question(*DAYS, by)))
    while not report.done():
        asked = time.perf_counter()
        await hub.gate.ledger.last_part("r1")
        waits.append(time.perf_counter() - asked)
        await asyncio.wait([report], timeout=0.005)
    msgspec.json.encode(report.result())
    return time.perf_counter() - began, waits


async def measure(name, url, rows=ROWS):
    async with Simulation(CATALOG, url, NOW) as hub:
        await _fill(hub, rows)
        hub.people.groups = {f"u{n}": [f"t{n % TEAMS}"] for n in range(USERS)}
        for number in range(RUNNING):
            await hub.start(f"u{number}", "slice")
        await hub.tick(HOUR)
        first, first_waits = await _timed(hub, Reporter(hub.gate), "team")
        reporter = Reporter(hub.gate)
        restarted, _ = await _timed(hub, reporter, "team")
        rounds = {by: [await _timed(hub, reporter, by) for _ in range(5)] for by in get_args(By)}
    slowest = max(statistics.median(seconds for seconds, _ in each) for each in rounds.values())
    waits = [wait for each in rounds.values() for _, some in each for wait in some]
    usual, reading = (1000 * statistics.quantiles(w, n=100)[-1] for w in (waits, first_waits))
    return [
        Figure(
            f"A year's report in {name}, by the slowest grouping",
            f"{slowest:.2f} s",
            "",
            "under 1 s",
            slowest < 1,
        ),
        Figure(
            "The first, before the background has read any row; and the first after a restart",
            f"{first:.1f} and {restarted:.2f} s",
            "",
            "under 1 s after a restart",
            restarted < 1,
        ),
        Figure(
            "A small transaction (99th percentile) during reports, and during that first one",
            f"{usual:.0f} and {reading:.0f} ms",
            "",
            "under 50 ms",
            max(usual, reading) < 50,
        ),
    ]


def run():
    with tempfile.TemporaryDirectory() as directory:
        figures = asyncio.run(measure("SQLite", f"sqlite:///{directory}/store.sqlite"))
    with postgres_server() as new_database:
        return figures + asyncio.run(measure("PostgreSQL", new_database()))
