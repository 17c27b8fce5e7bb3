"""Bookings that are repeated, follow one another, lapse, or are of no use to their group."""

import asyncio
import copy

import pytest

from hubslice_spawner.bookings.actions import Order
from hubslice_spawner.policy.errors import Refused
from hubslice_spawner.policy.grants import Wish
from hubslice_spawner.upgrades.deciders import Decider
from hubslice_spawner.web.schedule.bookings import booking_models
from tests.support.campus import Campus
from tests.support.simulation import HOUR

CARD = "nvidia.com/gpu"
CATALOG = {
    "time_zone": "UTC",
    "pools": {"gpu": {"labels": {"pool": "gpu"}, "gpu": {"model": "T4"}}},
    "templates": {
        "card": {"pool": "gpu", "cpu": 1, "gpu": 1},
        "pair": {"pool": "gpu", "cpu": 1, "gpu": 2},
        "special": {"pool": "gpu", "cpu": 1, "gpu": 1, "on_request": True},
    },
    "quotas": {"default": {"gpus": 1}},
    "teams": {"lab": {"gpus": 4, "leads": ["lea"]}, "poets": {"gpus": 0}},
}
NODES = {"gpu-1": {CARD: 4}}
AS_LEAD = {"team": "lab", "by": "lea"}


@pytest.fixture
async def campus(tmp_path):
    async with Campus(CATALOG, f"sqlite:///{tmp_path}/store.sqlite", NODES) as campus:
        campus.people.groups = {"lea": ["lab", "class"], "ann": ["lab", "mixed"], "poe": ["poets"]}
        campus.people.groups |= {f"s{number}": ["class", "mixed"] for number in range(4)}
        yield campus


def listed(campus):
    return booking_models(campus.parts, Decider("admin", None))


async def test_booking_and_cancelling_twice_act_once_also_across_a_crash(database_url):
    async with Campus(CATALOG, database_url, NODES) as campus:
        campus.people.groups = {"s0": ["class"]}
        order = Order("card", 2, "class", campus.now + HOUR, campus.now + 2 * HOUR, "admin")
        first, again = await asyncio.gather(*map(campus.parts.booking_actions.book, [order] * 2))
        await campus.crash()
        await campus.boot()
        assert await campus.parts.booking_actions.book(order) == first == again
        await campus.tick(300)
        more = await campus.parts.booking_actions.book(order)

        await asyncio.gather(*(campus.parts.booking_actions.cancel(first, "admin") for _ in "12"))
        await campus.crash()
        await campus.boot()
        assert list(campus.parts.bookings.all) == [more]
        assert campus.parts.booking_actions.was_cancelled(first)
        steps = [step["action"] for step in await campus.parts.journal.audit(9)]
        assert steps == ["booking_cancelled", "booked", "booked"]


@pytest.mark.parametrize(
    ("template", "group", "who", "why"),
    [
        ("special", "class", AS_LEAD, "Nobody in class .*Needs approval.* members of team lab"),
        ("pair", "class", AS_LEAD, "Nobody in class .*Over your quota.\u201d"),
        ("special", "mixed", AS_LEAD, "Only 1 in mixed could start special.* Book 1 seat, or"),
        ("card", "poets", {}, "Nobody in poets .* team poets's GPU quota is 0"),
    ],
)
async def test_seats_that_the_group_could_not_start_are_refused(campus, template, group, who, why):
    with pytest.raises(Refused, match=why):
        await campus.book(template, 2, group, 2, 3, **who)
    assert listed(campus) == []


async def test_a_lead_books_what_the_class_may_start_in_any_way(campus):
    await campus.book("card", 2, "class", 1, 2, **AS_LEAD)
    await campus.book("special", 2, "lab", 3, 4, **AS_LEAD)
    await campus.book("special", 1, "mixed", 5, 6, **AS_LEAD)
    granting = campus.parts.granting
    grant = await granting.give(granting.group("class"), Wish(2, "special"), 14, "admin")
    await campus.book("special", 2, "class", 7, 8, **AS_LEAD)
    await campus.tick(10)
    assert (len(listed(campus)), campus.parts.alerts.by_topic) == (4, {})

    await granting.revoke(grant.id, "admin")
    await campus.tick(10)
    assert "16:00 keeps seats for people who lack" in campus.parts.alerts.by_topic["bookings"]


async def test_an_edit_that_bars_the_class_is_foretold(campus):
    await campus.book("card", 2, "class", 1, 2, **AS_LEAD)
    edited = copy.deepcopy(CATALOG)
    edited["templates"]["card"]["on_request"] = True
    assert "1 booking would be of no use." in await campus.review(edited)


@pytest.mark.parametrize("hours", [[(2, 4), (4, 6)], [(4, 6), (2, 4)]])
async def test_the_second_of_two_classes_gets_its_seats_as_the_first_ends(campus, hours):
    campus.people.groups |= {f"t{number}": ["next"] for number in range(4)}
    for start, end in hours:
        await campus.book("card", 4, "class" if start == 2 else "next", start, end, **AS_LEAD)
    first, second = listed(campus)
    assert (first.opens[11:16], second.opens) == ("10:45", first.end)
    changeover = campus.now + 4 * HOUR
    await campus.tick(2 * HOUR)
    assert (await campus.start("s0", "card")).stop.at == changeover
    while campus.now < changeover:
        await campus.tick(300)
    assert campus.stopped == [("s0", changeover)]
    campus.delete("s0")
    await campus.tick()
    assert not any([(await campus.start(f"t{number}", "card")).refused for number in range(4)])


async def test_a_warm_up_stays_whole_where_both_classes_fit(campus):
    for start in (2, 4):
        await campus.book("card", 2, "class", start, start + 2)
    assert [booking.opens[11:16] for booking in listed(campus)] == ["10:45", "12:45"]


async def test_everyone_is_told_when_seats_lapse_and_lapsed_ones_count_for_nothing(campus):
    await campus.book("card", 4, "class", 0, 4, **AS_LEAD)
    assert (await campus.card("s0", "card")).reason == "Start it by 09:30, or it lapses."
    assert "Those not taken by 09:30 are freed." in (await campus.card("ann", "card")).reason
    await campus.start("s0", "card")
    await campus.tick()
    await campus.tick(HOUR)
    assert [(booking.taken, booking.lapsed) for booking in listed(campus)] == [(1, 3)]
    await campus.book("card", 3, "lab", 1, 2, **AS_LEAD)
    await campus.tick(10)
    assert campus.parts.alerts.by_topic == {}


async def test_a_group_that_is_awaited_raises_no_alert_until_it_has_come_and_gone(campus):
    times = campus.now + HOUR, campus.now + 2 * HOUR
    await campus.parts.booking_actions.book(Order("card", 2, "new", *times, "admin", None, True))
    for members, alert in [([], ""), (["new"], ""), ([], "no longer has"), (["new"], "")]:
        campus.people.groups["newcomer"] = members
        await campus.tick(10)
        told = campus.parts.alerts.by_topic.get("bookings", "")
        assert (alert in told, bool(told)) == (True, bool(alert))


async def test_seats_are_counted_together_against_the_team_that_pays(campus):
    await campus.use(CATALOG | {"teams": CATALOG["teams"] | {"poets": {"gpus": 1}}})
    campus.people.groups |= {f"p{number}": ["poets"] for number in range(3)}
    with pytest.raises(Refused, match="Only 1 in poets"):
        await campus.book("card", 4, "poets", 2, 3, **AS_LEAD)
    await campus.book("card", 1, "poets", 2, 3, **AS_LEAD)


async def test_one_students_spent_budget_does_not_cost_the_class_its_booking(campus):
    await campus.use(CATALOG | {"quotas": {"default": {"gpu_hours": 2, "per": "week"}}})
    await campus.start("s0", "card")
    await campus.tick()
    await campus.tick(2 * HOUR)
    await campus.stop("s0")
    assert (await campus.card("s0", "card")).status == "Budget spent"
    campus.people.groups["lea"] = ["lab"]
    await campus.book("card", 4, "class", 2, 4)


async def test_students_who_log_in_later_and_cannot_start_raise_an_alert(campus):
    campus.people.groups = {f"helper{number}": ["lab", "late"] for number in range(3)}
    await campus.book("special", 4, "late", 2, 4, **AS_LEAD)
    campus.people.groups["student"] = ["late"]
    await campus.tick(10)
    assert "keeps seats for people who lack" in campus.parts.alerts.by_topic["bookings"]


async def test_a_warm_up_is_cut_rather_than_a_server_stopped(campus):
    await campus.start("ann", "card")
    await campus.tick()
    for start in (48, 50):
        await campus.book("card", 2, "class", start, start + 2)
    await campus.tick(10)
    assert [booking.opens[11:16] for booking in listed(campus)] == ["08:45", "11:00"]
    assert await campus.told("ann") == []


async def test_a_cancelled_booking_is_forgotten_when_it_would_have_ended(campus):
    number = await campus.book("card", 2, "class", 1, 2)
    await campus.parts.booking_actions.cancel(number, "admin")
    await campus.tick(2 * HOUR)
    await campus.crash()
    await campus.boot()
    assert not campus.parts.booking_actions.was_cancelled(number)


async def test_a_booking_that_opens_without_its_group_raises_an_alert(campus):
    times = campus.now + HOUR, campus.now + 2 * HOUR
    await campus.parts.booking_actions.book(Order("card", 2, "new", *times, "admin", None, True))
    await campus.tick(HOUR)
    assert "has yet to see" in campus.parts.alerts.by_topic["bookings"]


async def test_a_class_without_any_budget_is_refused_though_its_lead_has_one(campus):
    budgets = {"default": {"gpu_hours": 0, "per": "week"}, "users": {"lea": {"gpu_hours": 9}}}
    await campus.use(CATALOG | {"quotas": budgets})
    with pytest.raises(Refused, match="Only 1 in class"):
        await campus.book("card", 4, "class", 2, 4, **AS_LEAD)


async def test_someone_in_two_teams_leaves_the_smaller_to_those_who_have_no_other(campus):
    await campus.use(CATALOG | {"teams": {"poets": {"gpus": 1}, "rich": {"gpus": 8}}})
    campus.people.groups = {"a": ["poets", "rich", "both"], "b": ["poets", "both"]}
    await campus.book("card", 2, "both", 2, 4)
