"""Warnings and forced stops, on an injected clock."""

from contextlib import suppress

import pytest

from hubslice_config import load_catalog
from hubslice_spawner.policy.grants import Wish
from tests.support.simulation import HOUR, Simulation, epoch

CATALOG = {
    "time_zone": "UTC",
    "templates": {
        "cpu": {"cpu": 1},
        "card": {"cpu": 1, "gpu": {"mig": "7g.80gb"}},
        "timed": {"cpu": 1, "max_hours": 2, "extend_to_hours": 3},
        "granted": {"cpu": 1, "on_request": True},
    },
    "teams": {
        "stops": {"gpu_hours": 10, "per": "week"},
        "blocks": {"gpu_hours": 10, "per": "week", "when_spent": "block"},
        "course": {"cpu_hours": 1000, "when_spent": "stop"}
        | {"per": {"start": "2100-01-05", "end": "2100-01-06"}},
    },
}


@pytest.fixture
async def hub(tmp_path):
    async with Simulation(CATALOG, f"sqlite:///{tmp_path}/store.sqlite") as hub:
        hub.began = hub.now  # a Monday, at 09:00
        yield hub


async def pass_minutes(hub, minutes):
    for _ in range(minutes // 5):
        await hub.tick(300)
        await hub.tick()
        for user, _ in hub.stopped:
            if f"hub/{user}-" in hub.pods:
                hub.delete(user)


def minutes(hub, moments):
    return [(moment - hub.began) // 60 for moment in moments]


def stops(hub):
    return dict(zip(dict(hub.stopped), minutes(hub, dict(hub.stopped).values()), strict=True))


async def test_a_stop_is_foretold_warned_of_twice_and_explained(hub):
    assert (await hub.start("ann", "timed")).stop.at == hub.began + 2 * HOUR
    await pass_minutes(hub, 130)

    assert minutes(hub, [at for at, _ in hub.sent[:2]]) == [90, 115]
    assert hub.sent[0][1] == (
        "Your server will stop in 30 minutes, at 11:00 UTC, because its time limit is reached. "
        "Save your work, or extend it."
    )
    assert stops(hub) == {"ann": 120}
    assert [row["end_reason"] for row in await hub.rows()] == ["max_hours"]
    await hub.crash()
    await hub.boot()
    assert (await hub.notices("ann"))[0].message == (
        "4 Jan, 11:00 UTC: Your server was stopped because its time limit is reached."
    )


async def test_an_extension_takes_the_warning_back(hub):
    await hub.start("ann", "timed")
    await pass_minutes(hub, 100)
    await hub.parts.ledger.amend(next(iter(hub.parts.ledger.runs)), extended_hours=1)
    await hub.tick()
    assert await hub.told("ann") == []

    await pass_minutes(hub, 90)
    assert stops(hub) == {"ann": 180}


async def test_a_shared_budget_stops_those_who_draw_on_it(hub):
    hub.people.groups = {user: ["stops"] for user in ("ann", "bob", "eve")}
    assert (await hub.start("ann", "card")).stop.at == hub.began + 10 * HOUR
    assert (await hub.start("eve", "cpu")).stop is None
    await pass_minutes(hub, 120)
    assert (await hub.start("bob", "card")).stop.at == hub.began + 6 * HOUR
    await pass_minutes(hub, 300)

    assert stops(hub) == {"ann": 360, "bob": 360}
    assert await hub.used("ann", "team:stops", "gpu_hours") == 10
    assert (await hub.start("ann", "card")).reason == (
        "Team stops's budget of 10 GPU-hours a week is spent. It is renewed in 6 days."
    )


async def test_under_block_a_spent_budget_only_refuses_starts_until_it_is_renewed(hub):
    hub.people.groups = {"ann": ["blocks"], "bob": ["blocks"]}
    await hub.start("ann", "card")
    await hub.tick(11 * HOUR)

    assert (await hub.start("bob", "card")).refused
    assert not (await hub.start("bob", "cpu", "other")).refused
    hub.now = epoch("2100-01-11T00:00Z")
    await hub.tick()
    assert not (await hub.start("bob", "card")).refused
    assert (hub.stopped, hub.sent) == ([], [])


async def test_a_budget_that_outlasts_its_week_is_foretold_in_the_next(hub):
    hub.people.groups["ann"] = ["stops"]
    hub.now = epoch("2100-01-10T20:00Z")
    assert (await hub.start("ann", "card")).stop.at == epoch("2100-01-11T10:00Z")


async def test_a_term_has_no_budget_outside_it(hub):
    hub.people.groups["ann"] = ["course"]
    assert "begins in 15 hours" in (await hub.start("ann", "cpu")).reason
    hub.now = epoch("2100-01-06T12:00Z")
    assert (await hub.start("ann", "cpu")).stop.at == epoch("2100-01-07T00:00Z")
    await hub.tick(24 * HOUR)
    assert "has ended" in (await hub.start("ann", "cpu", "other")).reason


async def test_a_stop_that_came_due_during_an_outage_still_gives_five_minutes(hub):
    await hub.start("ann", "timed")
    await hub.tick()
    await hub.crash()
    await hub.tick(3 * HOUR)
    await hub.boot()
    await hub.tick()
    assert "will stop in 5 minutes" in hub.sent[0][1]

    await pass_minutes(hub, 10)
    assert stops(hub) == {"ann": 185}


async def test_a_stop_cut_short_by_a_crash_is_carried_out_after_it(hub):
    await hub.start("ann", "timed")
    await pass_minutes(hub, 115)
    await hub.tick(300)
    await hub.crash()
    hub.stopped.clear()
    await hub.boot()
    await pass_minutes(hub, 5)

    assert list(stops(hub)) == ["ann"]
    assert len(await hub.parts.journal.interventions(10)) == 1


async def test_a_granted_server_stops_with_its_hours(hub):
    await hub.grant("ann", Wish(1, "granted"))
    hub.now += HOUR
    await hub.start("ann", "granted")
    await hub.tick()
    await pass_minutes(hub, 70)

    assert stops(hub) == {"ann": 120}
    assert (await hub.start("ann", "granted")).state == "on_request"


async def test_observing_records_a_stop_and_only_pilots_get_it(hub):
    hub.catalog = load_catalog(CATALOG | {"mode": "observe", "pilot_groups": ["pilot"]})
    hub.people.groups["bob"] = ["pilot"]
    await hub.boot()
    for user in ("ann", "bob"):
        await hub.start(user, "timed")
    await pass_minutes(hub, 150)

    assert stops(hub) == {"bob": 120}
    recorded = await hub.parts.journal.interventions(10)
    assert sorted((r["user_name"], r["enforced"]) for r in recorded) == [
        ("ann", False),
        ("bob", True),
    ]
    assert await hub.told("ann") == []


async def test_markup_in_a_servers_name_is_not_sent_to_receivers(hub):
    await hub.start("ann", "timed", "<!channel> @here")
    await pass_minutes(hub, 95)
    assert hub.sent[0][1].startswith("Your server __channel_ _here will stop")


async def test_a_server_from_before_hubslice_is_never_stopped_unwarned(hub):
    await hub.start("ann", "cpu")
    del hub.pods["hub/ann-"]["metadata"]["annotations"]["hubslice/stamp"]
    hub.people.groups["ann"] = ["course"]  # whose term has not begun
    await hub.boot()
    await hub.tick()
    await hub.tick(240)
    assert hub.stopped == []

    await pass_minutes(hub, 5)
    assert list(stops(hub)) == ["ann"]


async def test_a_stop_that_is_due_seconds_after_an_outage_waits_five_minutes(hub):
    await hub.start("ann", "timed")
    await hub.tick()
    await hub.tick(2 * HOUR - 3)
    await hub.tick(290)
    assert hub.stopped == []


async def test_a_stop_that_failed_is_tried_again(hub):
    await hub.start("ann", "cpu")
    await hub.tick()
    hub.parts.recorder.note_stop(next(iter(hub.parts.ledger.runs)))
    await pass_minutes(hub, 20)

    assert [row["end_reason"] for row in await hub.rows()] == ["stopped"]


async def test_a_warning_is_sent_once_while_the_database_is_away(hub):
    await hub.start("ann", "timed")
    await pass_minutes(hub, 85)
    transact = hub.database.transact

    async def away(work):
        raise ConnectionError

    hub.database.transact = away
    for _ in range(10):
        hub.now += 60
        with suppress(ConnectionError):
            await hub.parts.stop_controller.reconcile()
    hub.database.transact = transact
    await hub.tick(60)

    assert len(hub.sent) == 1
