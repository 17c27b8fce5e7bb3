"""What 0.2.0 stored gives the reports that 0.2.0 gave.

`revision_4.json` holds that version's tables, pods and answers. It never changes.
"""

import json
from datetime import date
from pathlib import Path

import msgspec
import pytest
import sqlalchemy as sa

from hubslice_config import load_catalog
from hubslice_spawner.reports import tallies
from hubslice_spawner.reports.report import Question
from hubslice_spawner.store import tables
from tests.support.ledgers import catch_up, reporter_of
from tests.support.released import released_hub

RELEASED = Path(__file__).with_name("revision_4.json").read_text()


@pytest.fixture
async def hub(database_url):
    async with await released_hub(json.loads(RELEASED), "4", database_url) as hub:
        yield hub


async def check(reporter, expected):
    days = (date.fromisoformat(expected[edge]) for edge in ("since", "before"))
    question = Question(*days, expected["by"], expected["teams"])
    report = msgspec.to_builtins(await reporter.report(question))
    lines = [list(line.values()) for line in (report["total"], *report["rows"], *report["series"])]
    assert (lines, report["causes"]) == (expected["lines"], expected["causes"])


async def test_every_field_is_the_same_before_and_after_the_days_are_summed(hub):
    released, reporter = json.loads(RELEASED), reporter_of(hub)
    for expected in released["reports"]:
        await hub.parts.use(
            load_catalog(released["catalog"] | {"time_zone": expected["time_zone"]})
        )
        await check(reporter, expected)
        await catch_up(reporter)
        await check(reporter, expected)


async def test_all_of_it_is_of_notebooks(hub):
    report = await reporter_of(hub).report(Question(date(2100, 1, 1), date(2101, 1, 1), "kind"))
    assert report.total.measured_hours
    assert report.total.refusals
    assert report.rows == [msgspec.structs.replace(report.total, name="notebook")]


async def test_a_crash_while_the_tallies_are_converted_loses_and_repeats_none(hub, monkeypatch):
    def crash(connection, cursor, statement, *_):
        if statement.startswith("DELETE FROM hubslice_usage") and next(crashes, False):
            raise ConnectionError

    monkeypatch.setattr(tallies, "_ROWS_AT_ONCE", 2)
    crashes = iter([False, False, True])
    engine = await hub.database.transact(lambda db: db.engine)
    sa.event.listen(engine, "before_cursor_execute", crash)
    with pytest.raises(ConnectionError):
        await reporter_of(hub).reconcile()

    await check(reporter_of(hub), json.loads(RELEASED)["reports"][0])
    assert not await hub.database.transact(lambda db: db.execute(tables.usage_pages.select()).all())
