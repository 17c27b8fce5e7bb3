"""The ledger and budgets, on an injected clock, in SQLite and PostgreSQL."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from zoneinfo import ZoneInfo

import pytest

from hubslice_config import load_catalog
from tests.support.simulation import HOUR, Simulation, epoch

CATALOG = {
    "time_zone": "Europe/Berlin",
    "currency": "EUR",
    "rates": {"cpu": "0.10", "gpu": "7"},
    "templates": {
        "cpu": {"cpu": 2},
        "one": {"cpu": 1, "gpu": {"mig": "1g.10gb"}},
        "three": {"cpu": 1, "gpu": {"mig": "3g.40gb"}},
    },
    "quotas": {"default": {"cpu": 4, "servers": 2, "cpu_hours": 40, "per": "day"}},
    "teams": {
        "a": {"gpus": 1, "gpu_hours": 25, "cost": 10_000, "per": "week", "cost_center": "C1"}
    },
}
CORES = {"cpu": 2, "one": 1, "three": 1}
CARDS = {"cpu": 0, "one": Fraction(1, 7), "three": Fraction(3, 7)}


@pytest.fixture
async def hub(database_url):
    async with Simulation(CATALOG, database_url) as hub:
        hub.people.groups["ann"] = ["a"]
        yield hub


def spans(rows):
    return [(r["ended_at"] - r["started_at"], r["end_reason"], r["estimated"]) for r in rows]


async def test_a_row_says_who_ran_what_from_its_binding_and_at_which_rate(hub):
    await hub.start("ann", "three", "lab", bind=False)
    await hub.tick(600)
    hub.bind("ann", "lab")
    await hub.tick(2 * HOUR)
    hub.delete("ann", "lab")
    await hub.tick(30)

    (row,) = await hub.rows()
    assert spans([row]) == [(2 * HOUR, "deleted", False)]
    assert (
        row.items()
        >= {
            "user_name": "ann",
            "server": "lab",
            "team": "a",
            "cost_center": "C1",
            "template": "three",
            "gpus": "3/7",
            "rate": "3.100000",
            "currency": "EUR",
        }.items()
    )
    assert await hub.used("ann", "team:a", "cost") == Fraction("6.2")


async def test_a_start_that_was_never_placed_costs_nothing(hub):
    await hub.start("ann", "three", bind=False)
    await hub.tick(HOUR)
    hub.delete("ann")
    await hub.tick()

    assert (await hub.rows(), hub.parts.ledger.runs) == ([], {})


async def test_a_start_that_the_cluster_rejected_is_not_charged_for_its_successor(hub):
    await hub.start("ann", "three", bind=False)
    del hub.pods["hub/ann-"]
    await hub.boot()  # as if the pod had never been
    await hub.start("ann", "one")
    await hub.tick(HOUR)

    assert await hub.rows() == []
    assert [run.stamp.template for run in hub.parts.ledger.runs.values()] == ["one"]


async def test_a_run_splits_over_a_week_with_a_clock_change(hub):
    hub.now = epoch("2100-03-28T00:00+01:00")  # a Sunday of 23 hours
    await hub.start("ann", "three")
    await hub.tick(23 * HOUR - 1)
    assert await hub.used("ann", "team:a", "gpu_hours") == Fraction(3, 7) * (23 - Fraction(1, HOUR))

    await hub.tick(7 * HOUR + 1)
    hub.delete("ann")
    await hub.tick(HOUR)
    await hub.crash()
    await hub.boot()
    assert await hub.used("ann", "team:a", "gpu_hours") == 3


async def test_a_later_change_of_rate_or_team_alters_no_run(hub):
    await hub.start("ann", "one")
    await hub.tick(HOUR)
    await hub.crash()
    hub.catalog = load_catalog(CATALOG | {"rates": {"gpu": 1000}, "templates": {}})
    hub.people.groups["ann"] = []
    await hub.boot()
    hub.delete("ann")
    await hub.tick()

    (row,) = await hub.rows()
    assert (row["rate"], row["team"], row["template"]) == ("1.100000", "a", "one")


async def test_charging_stops_while_the_node_is_lost(hub):
    await hub.start("ann", "one")
    for ready in (False, True):
        await hub.tick(HOUR)
        hub.set_node(ready)
    await hub.tick(HOUR // 2)
    hub.finish("ann", "OOMKilled")
    await hub.tick(HOUR)
    hub.delete("ann")
    await hub.tick()

    assert spans(await hub.rows()) == [(HOUR, "node_lost", False), (1800, "out_of_memory", False)]
    assert "ran out of memory" in (await hub.notices("ann"))[0].message


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ("status", (3 * HOUR, "exited", True)),
        ("events", (3 * HOUR, "deleted", True)),
        ("none", (HOUR, "unknown", True)),
    ],
)
async def test_a_pod_that_ended_while_the_hub_was_down_gets_the_best_evidence(
    hub, evidence, expected
):
    await hub.start("ann", "one")
    await hub.tick(HOUR)
    await hub.crash()
    await hub.tick(2 * HOUR)
    hub.finish("ann", "Error") if evidence == "status" else hub.delete("ann")
    if evidence == "none":
        hub.events.clear()
    await hub.tick(5 * HOUR)
    for _ in range(2):
        await hub.boot()
        await hub.tick()

    assert spans(await hub.rows()) == [expected]


async def test_a_commit_whose_answer_is_lost_counts_once(hub):
    await hub.start("ann", "three")
    await hub.tick(7 * HOUR)
    hub.delete("ann")
    transact = hub.database.transact

    async def lose_the_answer(work):
        await transact(work)
        raise ConnectionError

    hub.database.transact = lose_the_answer
    with pytest.raises(ConnectionError):
        await hub.tick()
    hub.database.transact = transact
    await hub.used("ann", "team:a", "gpu_hours")
    await hub.tick()

    assert len(await hub.rows()) == 1
    assert await hub.used("ann", "team:a", "gpu_hours") == 3


@dataclass
class ModelRun:
    user: str
    server: str
    template: str
    team: str | None
    start: int | None = None
    end: int | None = None
    over: bool = False


def hours_since(since, now, runs, size):
    total = Fraction(0)
    for run in runs:
        if run.start is not None:
            total += size[run.template] * max((run.end or now) - max(run.start, since), 0)
    return total / HOUR


@pytest.mark.parametrize("seed", range(4))
async def test_starts_stops_crashes_and_clock_jumps_against_a_model(hub, seed):
    rng, runs, refusals = random.Random(seed), [], 0
    hub.now = epoch("2100-10-29T20:00Z")  # clocks go back two days later
    for _ in range(220):
        user, server = rng.choice(["ann", "bob", "eve"]), rng.choice("xyz")
        live = [run for run in runs if not run.over]
        own = next((run for run in live if (run.user, run.server) == (user, server)), None)
        step = rng.choice(["server"] * 6 + ["jump", "jump", "groups", "crash", "tick", "tick"])
        if step == "jump":
            hub.now += rng.choice([1, 59, HOUR, 5 * HOUR, 30 * HOUR])
        elif step == "groups":
            hub.people.groups[user] = rng.choice([["a"], ["a"], []])
        elif step == "crash":
            await (hub.crash() if hub.parts else hub.boot())
        elif step == "tick":
            await (hub.tick() if hub.parts else hub.boot())
        elif own and own.start is None and rng.random() < 0.8:
            hub.bind(user, server)
            own.start = hub.now
        elif own:
            hub.delete(user, server)
            own.end, own.over = hub.now, True
        elif hub.parts:
            await hub.tick()
            template, team = (
                rng.choice(list(CORES)),
                next(iter(hub.people.groups.get(user, ())), None),
            )
            local = datetime.fromtimestamp(hub.now, ZoneInfo("Europe/Berlin"))
            midnight = local.replace(hour=0, minute=0, second=0, fold=0)
            monday = midnight - timedelta(days=local.weekday())
            mine, ours = [r for r in runs if r.user == user], [r for r in runs if team and r.team]
            cpu_hours = hours_since(int(midnight.timestamp()), hub.now, mine, CORES)
            gpu_hours = hours_since(int(monday.timestamp()), hub.now, ours, CARDS)
            assert await hub.used(user, "user", "cpu_hours") == cpu_hours
            assert not team or await hub.used(user, "team:a", "gpu_hours") == gpu_hours

            held = [run.template for run in mine if not run.over] + [template]
            cards = sum(CARDS[run.template] for run in ours if not run.over) + CARDS[template]
            allowed = len(held) <= 2 and sum(map(CORES.get, held)) <= 4 and cpu_hours < 40
            allowed &= not (team and CARDS[template]) or (cards <= 1 and gpu_hours < 25)
            decision = await hub.start(user, template, server, bind=False)
            assert decision.refused != allowed, decision
            refusals += decision.refused
            if allowed:
                runs.append(ModelRun(user, server, template, team))

    await hub.boot()
    await hub.tick()
    rows = [(r["user_name"], r["team"], r["started_at"], r["ended_at"]) for r in await hub.rows()]
    ended = [(r.user, r.team, r.start, r.end) for r in runs if r.over and r.start is not None]
    assert sorted(rows, key=str) == sorted(ended, key=str)
    assert len(rows) > 5
    assert refusals > 0


async def test_a_clock_that_goes_back_makes_no_negative_row(hub):
    await hub.start("ann", "one")
    await hub.tick(-HOUR)
    assert await hub.used("ann", "team:a", "gpu_hours") == 0
    hub.delete("ann")
    await hub.tick(3 * HOUR)

    assert spans(await hub.rows()) == [(0, "deleted", False)]


async def test_a_pod_that_leaves_the_watch_and_returns_is_charged_once_for_each_hour(hub):
    await hub.start("ann", "one")
    for change in ("DELETED", "ADDED"):
        await hub.tick(HOUR)
        hub.retell(change, "ann")
        await hub.tick()
    await hub.tick(HOUR)
    hub.delete("ann")
    await hub.tick()

    assert [span[0] for span in spans(await hub.rows())] == [HOUR, 2 * HOUR]


async def test_time_that_the_hub_saw_is_kept_though_the_pod_was_told_to_end_before(hub):
    await hub.start("ann", "one")
    await hub.tick(HOUR)
    hub.events["hub/ann-"].append((hub.pods["hub/ann-"]["metadata"]["uid"], "Killing", hub.now))
    await hub.tick(600)
    await hub.crash()
    del hub.pods["hub/ann-"]
    await hub.boot()
    await hub.tick(HOUR)

    assert spans(await hub.rows()) == [(HOUR + 600, "deleted", True)]


async def test_with_a_new_database_our_servers_are_counted_and_another_hubs_are_not(hub, tmp_path):
    await hub.start("ann", "three")
    await hub.start("bob", "cpu")
    async with Simulation(CATALOG, f"sqlite:///{tmp_path}/new.sqlite") as new:
        new.pods = hub.pods
        new.pods["hub/bob-"]["metadata"]["name"] = "of-another-hub"
        await new.boot()

        assert await new.used("ann", "user", "gpus") == Fraction(3, 7)
        assert await new.used("bob", "user", "cpu") == 0
