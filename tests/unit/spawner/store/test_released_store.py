"""The databases of released versions open whole, with the stamps on their running pods.

Each `revision_N.json` holds what the code of that revision wrote, and its pods. None ever changes.
"""

import json
from datetime import date
from fractions import Fraction
from pathlib import Path

import pytest
import sqlalchemy as sa

from hubslice_spawner.policy.grants import Wish
from hubslice_spawner.reports.report import Question
from tests.support.campus import Campus
from tests.support.ledgers import reporter_of
from tests.support.released import released_hub
from tests.support.simulation import HOUR

RELEASED = Path(__file__).with_name("revision_1.json").read_text()
REVISION_4 = Path(__file__).with_name("revision_4.json").read_text()
CONVERTED = ("hubslice_runs", "hubslice_restarts", "hubslice_notices")


def read(db, rows):
    """The same columns of the same tables."""
    found = {}
    for name, (first, *_) in rows.items():
        query = sa.table(name, *map(sa.column, first)).select()
        found[name] = [row._asdict() for row in db.execute(query)]
    return found


async def assert_unchanged(hub, tables):
    rows = {name: each for name, each in tables.items() if name not in CONVERTED}
    assert await hub.database.transact(lambda db: read(db, rows)) == rows


@pytest.fixture
async def hub(database_url):
    hub = await released_hub(json.loads(RELEASED), "1", database_url)
    hub.people.groups = {"ann": ["vision"]}
    async with hub:
        yield hub


async def test_every_row_outlasts_the_migrations_and_is_understood(hub):
    rows, parts = json.loads(RELEASED)["tables"], hub.parts
    await assert_unchanged(hub, rows)

    assert parts.ledger.installation == rows["hubslice_installation"][0]["id"]
    assert {run.user_name: run.stamp.charge["cpu"] for run in parts.ledger.runs.values()} == {
        "ann": 2,
        "bob": 6,
    }
    assert [request.user_name for request in parts.request_table.pending.values()] == ["cy"]
    assert [grant.wish.template for grant in parts.grant_table.all()] == ["train", "small", "train"]
    assert parts.grant_table.get(1, "1:ann").first_used_at == hub.now - 2 * HOUR
    restarts = [each.restart for each in parts.ledger.workloads.values() if each.restart]
    assert [restart.options for restart in restarts] == [{"profile": "train"}]
    assert [(notice.kind, notice.message) for notice in await hub.notices("cy")] == [
        ("stopped", rows["hubslice_notices"][0]["message"])
    ]
    assert [row["cause"] for row in await parts.journal.interventions(9)] == ["max_hours"]
    assert len(await parts.journal.audit(99)) == len(rows["hubslice_audit"])
    assert await hub.used("ann", "team:vision", "gpu_hours") == Fraction(6, 7)


async def test_its_runs_go_on_and_are_reported_with_its_ledger(hub):
    await hub.tick(HOUR)
    hub.delete("ann")
    await hub.tick()
    assert hub.stopped == []
    assert (await hub.ask("eve", Wish(2, "train"))).id == 5

    question = Question(date(2100, 1, 4), date(2100, 1, 5), "person")
    report = await reporter_of(hub).report(question)
    assert [(r.name, r.hours, r.cpu_hours, r.cost["EUR"], r.forced_stops) for r in report.rows] == [
        ("ann", 3, 6, 12, 0),
        ("bob", 3, 13, 6.5, 0),
        ("cy", 1, 1, 0.5, 1),
    ]


@pytest.fixture
async def campus(database_url):
    released = json.loads(REVISION_4)
    campus = await released_hub(released, "4", database_url, Campus, nodes=released["nodes"])
    campus.people.groups = {"s0": ["class"]}
    async with campus:
        yield campus


async def test_what_revision_4_had_told_people_is_still_told(campus):
    rows = json.loads(REVISION_4)["tables"]
    await assert_unchanged(campus, rows)
    for row in rows["hubslice_notices"]:
        assert row["message"] in await campus.told(row["account"][2:])
    assert "Your server has a warning from an admin, ada: \u201cPlease free it\u201d." in (
        await campus.told("ann")
    )
    await campus.start("cy", "cpu")
    assert await campus.told("cy") == []


async def test_what_revision_4_had_under_way_goes_on(campus):
    parts, warned_at = campus.parts, campus.now
    await parts.restarts.resume()
    await campus.settle()
    assert "hub/dee-" in campus.pods, "its restart is finished"
    assert [booking.group for booking in parts.bookings.active.values()] == ["class"]
    assert (campus.sent, await campus.used("bob", "user", "cpu")) == ([], 4)

    await campus.tick(299)
    await campus.tick(1)
    assert campus.stopped == [("ann", warned_at + 300)], "neither sooner nor later than it was told"
    campus.delete("ann")
    await campus.settle()
    assert campus.holders() == ["eve"]
