"""What was spent, granted, booked and promised, through edits of the catalog."""

import copy
import json
import re
from datetime import date
from fractions import Fraction

import pytest
from sqlalchemy.exc import OperationalError

from hubslice_config import load_catalog
from hubslice_spawner.catalog.review import TOPIC
from hubslice_spawner.policy.grants import Wish
from hubslice_spawner.reports.report import Question
from hubslice_spawner.upgrades.deciders import Decider
from tests.support.campus import Campus
from tests.support.simulation import HOUR

GPU = "nvidia.com/gpu"
NODES = {"gpu-1": {GPU: 4}}
CATALOG = {
    "time_zone": "UTC",
    "currency": "eur",
    "pools": {
        "cards": {
            "labels": {"pool": "gpu"},
            "gpu": {"model": "T4"},
            "rates": {"gpu": "2.80"},
            "hours": "06:00-22:00",
        }
    },
    "templates": {
        "one": {"pool": "cards", "cpu": 1, "gpu": 1},
        "special": {"pool": "cards", "cpu": 2, "gpu": 1, "on_request": True},
    },
    "quotas": {"default": {"gpus_by_pool": {"cards": 1}, "cost": 50, "per": "week"}},
    "teams": {"cv": {"group": "lab", "gpus": 2, "gpu_hours": 99, "per": "week", "leads": ["lea"]}},
}


def renamed(catalog=CATALOG, **names):
    return json.loads(
        re.sub(r'"(\w+)"', lambda it: f'"{names.get(it[1], it[1])}"', json.dumps(catalog))
    )


def edited(path, value, catalog=CATALOG):
    """None removes the key."""
    *keys, last = path.split(".")
    section = new = copy.deepcopy(catalog)
    for key in keys:
        section = section[key]
    section.pop(last, None)
    section |= {} if value is None else {last: value}
    return new


@pytest.fixture
async def campus(database_url):
    async with Campus(CATALOG, database_url, NODES) as campus:
        campus.people.groups = {name: ["lab"] for name in ("ann", "bob", "cy")} | {"s0": ["class"]}
        yield campus


@pytest.fixture(params=["running", "down"])
def edit(request, campus):
    async def edit(catalog):
        if request.param == "running":
            return await campus.use(catalog)
        await campus.crash()
        campus.catalog = load_catalog(catalog)
        await campus.boot()
        return await campus.tick()

    return edit


async def by(campus, grouping, teams=None):
    question = Question(date(2100, 1, 1), date(2100, 2, 1), grouping, teams and frozenset(teams))
    return {row.name: row.gpu_hours for row in (await campus.parts.reporter.report(question)).rows}


async def an_hour_spent(campus, user="cy"):
    await campus.start(user, "one")
    await campus.tick()
    await campus.tick(HOUR)
    await campus.stop(user)


async def test_a_renamed_team_keeps_its_spending_holdings_grants_and_bookings(campus, edit):
    await an_hour_spent(campus)
    await campus.grant("ann", Wish(4, "special"), Decider("lea", ["cv"]))
    number = await campus.book("one", 1, "class", 25, 26, team="cv", by="lea")
    waiting = await campus.ask("cy", Wish(1, "special"))
    await campus.start("ann", "special")
    await campus.start("bob", "one")
    await campus.tick()

    await edit(renamed(cv="vision"))
    await campus.tick(HOUR)
    await campus.tick(600)

    assert campus.stopped == []
    assert await campus.used("cy", "team:vision", "gpus") == 2
    assert await campus.used("cy", "team:vision", "gpu_hours") * 6 == 6 + 2 * 7
    assert "team vision's GPU quota is 2" in (await campus.start("cy", "one")).reason
    assert campus.parts.bookings.all[number].team == "vision"
    assert campus.parts.deciders.inbox(Decider("lea", ["vision"]))[0].id == waiting.id
    assert await by(campus, "team", ["vision"]) == {"vision": pytest.approx(20 / 6)}
    steps = await campus.parts.journal.audit(50, teams=["vision"])
    assert {"booked", "approved", "granted"} <= {step["action"] for step in steps}
    assert [row["team"] for row in await campus.rows()] == ["cv"]


async def test_a_new_team_that_takes_an_old_name_starts_afresh(campus, edit):
    await an_hour_spent(campus)
    await campus.tick(48 * HOUR)
    while campus.parts.reporter.behind:
        await campus.parts.reporter.reconcile()
    other = {"group": "class", "gpu_hours": 9, "per": "week"}
    await edit(renamed(cv="vision"))
    await edit(edited("teams.cv", other, renamed(cv="vision")))
    assert await campus.used("s0", "team:cv", "gpu_hours") == 0
    await an_hour_spent(campus, "s0")
    await an_hour_spent(campus, "s0")

    assert await by(campus, "team") == {"cv": 2, "vision": 1}
    assert await by(campus, "team", ["cv"]) == {"cv": 2}
    assert await campus.used("cy", "team:vision", "gpu_hours") == 1


async def test_a_renamed_pool_keeps_its_limit_and_its_closing_time(campus, edit):
    await an_hour_spent(campus)
    closing = (await campus.start("ann", "one")).stop.at
    await campus.tick()
    await edit(renamed(cards="t4"))

    assert "t4 GPU quota is 1" in (await campus.start("ann", "one", "second")).reason
    assert list(campus.parts.ends.values()) == [closing]
    assert await by(campus, "pool") == {"t4": 1}


async def test_a_renamed_template_keeps_its_line_and_bookings_there_and_back(campus, edit):
    await campus.book("one", 3, "class", 0, 4)
    await campus.start("dee", "one")
    await campus.join("ann", "one")
    for catalog, name in ((renamed(one="single"), "single"), (CATALOG, "one")):
        await edit(catalog)
        await campus.tick(6)
        assert (await campus.card("s0", name)).status == "A seat is booked for you"
        assert (await campus.card("ann", name)).status == "Full: you are number 1 in line"
        assert [run.stamp.template for run in campus.parts.ledger.runs.values()] == [name]


async def test_a_renamed_rule_keeps_what_it_has_approved(campus, edit):
    rule = {"templates": ["special"], "max_hours": 2, "cap_hours": 2, "per": "week"}
    await edit(CATALOG | {"approvals": {"old": rule}})
    assert (await campus.ask("ann", Wish(2, "special"))).rule == "old"
    await campus.start("ann", "special")
    await campus.tick()
    await edit(CATALOG | {"approvals": {"new": rule}})
    assert (await campus.ask("ann", Wish(1, "special"))).status == "pending"


async def test_a_start_that_was_admitted_under_the_old_names_counts_under_the_new(campus):
    candidate, _ = campus.candidate("one")
    stamp = campus.parts.admission.admit(await campus.payers("ann"), candidate, "hub/ann-").stamp
    await campus.use(renamed(cv="vision"))
    assert await campus.used("bob", "team:vision", "gpus") == 1
    await campus.parts.recorder.announce(stamp, "hub/ann-", "ann", "", {})
    assert campus.parts.ledger.runs[stamp.run].stamp.team == "vision"


@pytest.mark.parametrize("committed", [False, True])
async def test_a_swap_of_names_happens_once_though_the_database_fails(campus, committed):
    both = edited("teams.nlp", {"group": "class", "gpus": 1})
    await campus.use(both)
    number = await campus.book("one", 1, "class", 2, 3, team="cv")
    transact, swapped = campus.database.transact, renamed(both, cv="nlp", nlp="cv")

    async def fail(work):
        if committed:
            await transact(work)
        raise OperationalError("", (), ConnectionError())

    campus.database.transact = fail
    with pytest.raises(OperationalError):
        await campus.use(swapped)
    campus.database.transact = transact
    assert campus.parts.catalog == load_catalog(both)
    await campus.parts.name_controller.reconcile()
    assert campus.parts.catalog == load_catalog(both)
    assert campus.parts.bookings.all[number].team == "cv"
    await campus.use(swapped)
    assert campus.parts.bookings.all[number].team == "nlp"
    await campus.crash()
    await campus.boot()
    assert campus.parts.bookings.all[number].team == "nlp"


@pytest.mark.parametrize("currency", ["EUR", "Euro"])
async def test_spending_outlasts_the_name_of_the_currency(campus, edit, currency):
    await campus.start("ann", "one")
    await campus.tick()
    await campus.tick(HOUR)
    await edit(CATALOG | {"currency": currency})
    await campus.tick(HOUR)
    assert float(await campus.used("ann", "user", "cost")) == 5.6


async def test_spending_is_converted_as_the_rates_were(campus, edit):
    await an_hour_spent(campus, "ann")
    await campus.grant("ann", Wish(1, budget="cost", scope="user", amount=Fraction(10)))
    await campus.start("ann", "one")
    await campus.tick()
    yen = edited("quotas.default.cost", 7500, edited("pools.cards.rates.gpu", 420)) | {
        "currency": "JPY"
    }
    assert list(await campus.review(yen)) == [
        "What was spent and granted would be converted at 150 JPY for 1, as the rates suggest."
    ]
    for catalog, used, limit in ((yen, 840, 9000), (CATALOG, 8.4, 60)):
        await edit(catalog)
        await campus.tick(HOUR)
        limits = campus.parts.quotas.status(await campus.payers("ann")).limits
        assert [(float(it.used), it.limit) for it in limits if it.resource == "cost"] == [
            (used, limit)
        ]


async def test_the_review_foretells_what_a_late_formerly_joins(campus):
    await an_hour_spent(campus)
    team = {"group": "class", "gpu_hours": 1, "per": "week"}
    await campus.use(CATALOG | {"teams": {"vision": team}})
    await campus.start("s0", "one")
    await campus.tick()
    joined = CATALOG | {"teams": {"vision": team | {"formerly": "cv"}}}
    assert list(await campus.review(joined))[:2] == [
        "The records of `teams.cv` would be joined with those of `vision`, for good.",
        "1 running server would be stopped sooner.",
    ]
    await campus.use(joined)
    await campus.tick(300)
    assert campus.stopped == [("s0", campus.now)]


async def test_a_report_has_one_column_for_a_currency_however_it_was_spelt(campus):
    await an_hour_spent(campus)
    await campus.use(CATALOG | {"currency": "EUR"})
    await an_hour_spent(campus)
    report = await campus.parts.reporter.report(
        Question(date(2100, 1, 1), date(2100, 2, 1), "team")
    )
    assert {name: float(cost) for name, cost in report.total.cost.items()} == {"EUR": 5.6}


async def test_an_enlarged_booking_lacks_seats_and_stops_nobody(campus, edit):
    number = await campus.book("one", 1, "class", 0.5, 4, by="lea")
    for user in ("dee", "eve", "fay"):
        assert (await campus.start(user, "one")).stop.code == "closing"
    await campus.tick()
    larger = edited("templates.one.gpu", 4, edited("quotas", None))
    assert (await campus.review(larger))["1 booking would lack seats."] == [
        "1 \u00d7 one for class on 4 Jan at 09:30 lacks 1 seat"
    ]
    await edit(larger)
    await edit(larger)
    for _ in range(12):
        await campus.tick(300)
        if campus.now == campus.parts.bookings.all[number].starts_at:
            assert "lacks 1 seat. Book again" in (await campus.told("lea"))[0]
            assert "lacks 1 seat" in campus.parts.alerts.by_topic["bookings"]

    assert campus.stopped == []
    assert sum("Your booking of" in body for _, body in campus.sent) == 1


@pytest.mark.parametrize(
    ("path", "value", "message", "detail"),
    [
        ("pools.cards.rates.gpu", 280, "Prices would change.", "one: from 2.8 to 280"),
        ("templates.one.groups", ["staff"], "1 booking would hold no seats.", "for class"),
        ("templates.one.groups", ["staff"], "1 person in line would be unable to start.", "bob"),
        ("templates.one.hours", "06:00-09:30", "1 booking would fall outside opening hours.", ""),
        ("pools.cards.hours", "06:00-10:00", "1 running server would be stopped sooner.", "ann"),
        ("teams.cv.gpus", 1, "1 booking would be over a team's quota.", "quota is 1 GPU"),
        ("teams.cv.gpus", 1, "1 person in line would be unable to start.", "team's quota"),
        ("templates.special", None, "1 grant would be of no use.", "cy"),
        ("templates.special", None, "1 request would be of no use.", "bob"),
        ("teams.cv", None, "1 grant would be of no use.", "cy"),
        ("teams.cv", None, "1 booking would hold no seats.", "its team is gone"),
        (
            "teams.cv.group",
            "lba",
            "Team `cv` would be the group `lba`, and no longer `lab`.",
            "3 people",
        ),
        ("teams.cv.per", "day", "1 budget would work differently.", "a day, in place of a week"),
        ("teams.cv.when_spent", "block", "1 budget would work differently.", "servers run on"),
    ],
)
async def test_the_review_foretells(campus, path, value, message, detail):
    await campus.grant("cy", Wish(4, "special"), Decider("lea", ["cv"]))
    await campus.ask("bob", Wish(1, "special"))
    await campus.book("one", 2, "class", 0, 4, team="cv")
    await campus.start("ann", "one")
    await campus.join("bob", "one")
    await campus.tick()
    assert detail in " ".join((await campus.review(edited(path, value)))[message])


async def test_the_review_of_a_renaming_finds_nothing_else(campus):
    await campus.grant("cy", Wish(4, "special"), Decider("lea", ["cv"]))
    await campus.book("one", 2, "class", 0, 4, team="cv")
    await campus.start("ann", "one")
    await campus.tick()
    assert await campus.review(renamed(cv="vision", cards="t4", one="single")) == {
        "3 entries would be renamed, with all records.": [
            "pools.cards to t4",
            "templates.one to single",
            "teams.cv to vision",
        ]
    }


@pytest.mark.parametrize(("actor", "alerts"), [("", True), ("ada", False)])
async def test_an_edits_findings_are_logged_and_those_of_the_file_alerted(campus, actor, alerts):
    dear = renamed(edited("pools.cards.rates.gpu", 280), cards="t4")
    await campus.parts.use(load_catalog(dear), actor)
    await campus.parts.review.reconcile()

    steps = [(it["action"], it["detail"]) for it in await campus.parts.journal.audit(9)]
    assert ("renamed", "pools.cards to t4") in steps
    assert any(detail.startswith("Prices will change: pools.t4.rates.gpu") for _, detail in steps)
    assert ("from 2.8 to 280" in campus.parts.alerts.by_topic.get(TOPIC, "")) == alerts
    await campus.tick(24 * HOUR)
    await campus.parts.review.reconcile()
    assert TOPIC not in campus.parts.alerts.by_topic
