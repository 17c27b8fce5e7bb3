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
from hubslice_spawner.store import tables
from tests.support.ledgers import reporter_of
from tests.support.postgres import postgres_server
from tests.support.simulation import HOUR, Simulation, epoch

ROWS, YEAR = 10**6, 365 * 24 * HOUR
DAYS = (date(2099, 1, 29), date(2100, 1, 29))
LAST_30_DAYS = (date(2099, 12, 30), DAYS[1])
FIVE_TEAMS = frozenset(f"t{n}" for n in range(5))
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


def _fill(db, rows):
    """With a day's tally of use for each run, in the form in which an upgrade finds them."""
    db.execute(sa.text(_FILL), {"rows": rows})
    for page in range(rows // 5000):
        at = epoch(NOW) - YEAR + page * 5000 * YEAR // rows
        terms = (None, "slice", None, False, at, HOUR)
        tallies = [
            [f"1:u{u}", f"u{u}", f"t{u % TEAMS}", *terms, *[u + 1] * 6]
            for u in range(page % 2, USERS, 2)
        ]
        text = msgspec.json.encode(tallies).decode()
        db.execute(tables.usage_pages.insert().values(id=page + 1, tallies=text))


async def _timed(hub, work, waits):
    """Its seconds. `waits` gets how long each small transaction took meanwhile."""
    began, task = time.perf_counter(), asyncio.ensure_future(work)
    while not task.done():
        asked = time.perf_counter()
        await hub.parts.ledger.last_part("r1")
        waits.append(time.perf_counter() - asked)
        await asyncio.wait([task], timeout=0.005)
    msgspec.json.encode(task.result())
    return time.perf_counter() - began


async def _background(reporter):
    while reporter.behind:
        await reporter.rest()
        await reporter.reconcile()


async def measure(name, url, rows=ROWS):
    waits, first_waits = [], []

    async def median(question):
        times = [await _timed(hub, reporter.report(question), waits) for _ in range(5)]
        return statistics.median(times)

    async def over_groupings(days, teams=None):
        times = [await median(Question(*days, by, teams)) for by in get_args(By)]
        return min(times), max(times)

    async with Simulation(CATALOG, url, NOW) as hub:
        await hub.database.transact(lambda db: _fill(db, rows))
        hub.people.groups = {f"u{n}": [f"t{n % TEAMS}"] for n in range(USERS)}
        for number in range(RUNNING):
            await hub.start(f"u{number}", "slice")
        await hub.tick(HOUR)
        reporter, by_team = reporter_of(hub), Question(*DAYS, "team")
        first = await _timed(hub, reporter.report(by_team), first_waits)
        summing = await _timed(hub, _background(reporter), first_waits)
        reporter = reporter_of(hub)
        restarted = await _timed(hub, reporter.report(by_team), [])
        spans = {
            f"A year's report in {name}": await over_groupings(DAYS),
            "That of 30 days": await over_groupings(LAST_30_DAYS),
            "That of one team's year": await over_groupings(DAYS, frozenset({"t1"})),
            "That of five teams' year": await over_groupings(DAYS, FIVE_TEAMS),
        }
    usual, reading = (1000 * statistics.quantiles(w, n=100)[-1] for w in (waits, first_waits))
    return [
        *(
            Figure(
                f"{what}, by the quickest and the slowest grouping",
                f"{quickest:.2f} and {slowest:.2f} s",
                "",
                "under 1 s",
                slowest < 1,
            )
            for what, (quickest, slowest) in spans.items()
        ),
        Figure(
            "The first ever; the background's summing of the year; the first after a restart",
            f"{first:.1f}, {summing:.0f} and {restarted:.2f} s",
            "",
            "under 1 s after a restart",
            restarted < 1,
        ),
        Figure(
            "A small transaction (99th percentile) during reports, and during that first work",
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
