"""A database of schema revision 1 opens whole.

`revision_1.json` holds what the code of that revision wrote, and its pods. It never changes.
"""

import json
from datetime import date
from fractions import Fraction
from pathlib import Path

import pytest
import sqlalchemy as sa

from hubslice_spawner.policy.grants import Wish
from hubslice_spawner.reports.report import Question
from tests.support.ledgers import reporter_of
from tests.support.released import released_hub
from tests.support.simulation import HOUR

RELEASED = Path(__file__).with_name("revision_1.json").read_text()


def read(db, rows):
    """The same columns of the same tables."""
    found = {}
    for name, (first, *_) in rows.items():
        query = sa.table(name, *map(sa.column, first)).select()
        found[name] = [row._asdict() for row in db.execute(query)]
    return found


@pytest.fixture
async def hub(database_url):
    hub = await released_hub(json.loads(RELEASED), "1", database_url)
    hub.people.groups = {"ann": ["vision"]}
    async with hub:
        yield hub


async def test_every_row_outlasts_the_migrations_and_is_understood(hub):
    rows, gate = json.loads(RELEASED)["tables"], hub.gate
    assert await hub.database.transact(lambda db: read(db, rows)) == rows

    assert gate.ledger.installation == rows["hubslice_installation"][0]["id"]
    assert {run.user_name: run.stamp.charge["cpu"] for run in gate.ledger.runs.values()} == {
        "ann": 2,
        "bob": 6,
    }
    assert [request.user_name for request in gate.requests.pending.values()] == ["cy"]
    assert [grant.wish.template for grant in gate.grants.all()] == ["train", "small", "train"]
    assert gate.grants.get(1, "1:ann").first_used_at == hub.now - 2 * HOUR
    assert [restart.new_options for restart in gate.restarts.unfinished] == [{"profile": "train"}]
    assert gate.journal.notices_of("1:cy")[""].kind == "stopped"
    assert [row["cause"] for row in await gate.journal.interventions(9)] == ["max_hours"]
    assert len(await gate.journal.audit(99)) == len(rows["hubslice_audit"])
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
