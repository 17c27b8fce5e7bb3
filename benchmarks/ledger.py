"""Decisions and the hub's start with 10,000 users and a large ledger."""

import asyncio
import random
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.figures import Figure
from hubslice_cli.local.control_plane import ControlPlane
from tests.support.hubs import running_hub, with_hubslice
from tests.support.simulation import HOUR, Simulation, epoch

USERS, TEAMS, RUNNING = 10_000, 100, 2000
NOW = "2100-01-28T12:00Z"
CATALOG = {
    "currency": "EUR",
    "rates": {"cpu": "0.03", "gpu": "2.50"},
    "templates": {"slice": {"cpu": 2, "gpu": {"mig": "1g.10gb"}}},
    "quotas": {"default": {"cpu": 8, "gpus": 1, "gpu_hours": 5000, "per": "week"}},
    "teams": {
        f"t{n}": {
            "gpus": 50,
            "gpu_hours": 10**6,
            "cost": 10**7,
            "per": "month",
            "when_spent": "stop",
        }
        for n in range(TEAMS)
    },
}


def _fill(path, count, until):
    """Runs of up to eight hours, spread over the year before."""
    rng = random.Random(count)

    def row(number):
        user, end = rng.randrange(USERS), until - (count - number) * 365 * 24 * HOUR // count
        who = (f"1:u{user}", f"u{user}", "", f"t{user % TEAMS}", None, "slice", None)
        size = (rng.choice("1248"), 2**33, rng.choice(["0", "1/7", "3/7"]), "0.417143", "EUR")
        times = (end - rng.randrange(8 * HOUR), end, "stopped", False, "notebook")
        return (None, f"{number:032x}", 0, *who, *size, *times)

    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA cache_size = -2000000")
        marks = ",".join("?" * len(row(0)))
        db.executemany(f"INSERT INTO hubslice_ledger VALUES ({marks})", map(row, range(count)))


async def _decision_ms(path, rows):
    """Each person's first decision of a period, which reads their spending, and later ones."""
    async with Simulation(CATALOG, f"sqlite:///{path}", NOW) as hub:
        _fill(path, rows, epoch(NOW))
        hub.people.groups = {f"u{n}": [f"t{n % TEAMS}"] for n in range(USERS)}
        for number in range(RUNNING):
            assert not (await hub.start(f"u{number}", "slice")).refused
        await hub.tick()
        candidate, _ = hub.candidate("slice")
        medians = []
        for _ in range(2):
            times = []
            for number in range(RUNNING, USERS):
                began = time.perf_counter()
                hub.parts.admission.decide(
                    candidate, hub.parts.quotas.status(await hub.payers(f"u{number}"))
                )
                times.append(time.perf_counter() - began)
            medians.append(1000 * statistics.median(times))
        return medians


def _start_seconds(directory):
    """To the first answer about a quota: with an empty ledger, and with a million rows."""
    with (
        ControlPlane(directory) as plane,
        running_hub(plane, directory, with_hubslice(CATALOG)) as hub,
    ):
        hub.client.post("/users", json={"usernames": [f"u{n}" for n in range(USERS)]}, timeout=600)
        user = hub.user("t1")
        for rows in (0, 10**6):
            hub.local.stop()
            if rows:
                _fill(hub.local.directory / "hubslice.sqlite", rows, int(time.time()))
            times = []
            for _ in range(3):
                hub.local.stop()
                began = time.monotonic()
                hub.local.start()
                hub.templates(user)
                times.append(time.monotonic() - began)
            yield statistics.median(times)


def run():
    with tempfile.TemporaryDirectory() as name:
        (first, usual), (first_large, large) = (
            asyncio.run(_decision_ms(Path(name, f"{rows}.sqlite"), rows)) for rows in (10**6, 10**7)
        )
        empty, full = _start_seconds(Path(name))
    return [
        Figure(
            "A decision, with a million ledger rows", f"{usual:.2f} ms", "", "under 1 ms", usual < 1
        ),
        Figure(
            "The same with ten million",
            f"{large:.2f} ms",
            "",
            "no slower (within 1.2 times)",
            large <= 1.2 * usual,
        ),
        Figure(
            "A person's first decision of a period, with one and with ten million rows",
            f"{first:.2f} and {first_large:.2f} ms",
            "",
            "under 1 ms",
            max(first, first_large) < 1,
        ),
        Figure(
            "The hub's start with no ledger rows, and with a million",
            f"{empty:.1f} and {full:.1f} s",
            "",
            "less than 2 s later",
            full - empty < 2,
        ),
    ]
