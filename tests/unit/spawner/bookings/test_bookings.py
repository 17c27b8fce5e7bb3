"""Bookings, on an injected clock. It begins on a Monday at 09:00."""

import pytest

from hubslice_config import load_catalog
from hubslice_spawner.policy.errors import Refused
from tests.support.campus import Campus
from tests.support.simulation import HOUR

CARD = "nvidia.com/gpu"
GPU = {"labels": {"pool": "gpu"}, "gpu": {"model": "T4"}}
MORNINGS = {"hours": "08:00-12:00"}
CATALOG = {
    "time_zone": "UTC",
    "pools": {
        "gpu": GPU,
        "cloud": GPU | {"labels": {"pool": "cloud"}, "autoscale": {"max_nodes": 2}},
    },
    "templates": {
        "card": {"pool": "gpu", "cpu": 1, "gpu": 1},
        "brief": {"pool": "gpu", "cpu": 1, "gpu": 1, "max_hours": 1},
        "pair": {"pool": "gpu", "cpu": 1, "gpu": 2},
        "special": {"pool": "gpu", "cpu": 1, "gpu": 1, "on_request": True},
        "staff": {"pool": "gpu", "cpu": 1, "gpu": 1, "groups": ["staff"]},
        "office": {"pool": "gpu", "cpu": 1, "gpu": 1, "hours": "08:00-18:00"},
        "cores": {"cpu": 7},
        "cloud": {"pool": "cloud", "cpu": 1, "gpu": 1},
    },
    "teams": {"vision": {"gpus": 2}},
}
NODES = {"gpu-1": {CARD: 2, "cpu": "8"}, "gpu-2": {CARD: 2, "cpu": "8"}}
OPENS = 2 * HOUR - 15 * 60


@pytest.fixture
async def campus(tmp_path):
    async with Campus(CATALOG, f"sqlite:///{tmp_path}/store.sqlite", NODES) as campus:
        campus.people.groups = {f"s{number}": ["class"] for number in range(6)}
        campus.people.groups["vic"] = ["class", "vision"]
        yield campus


async def test_a_booking_that_does_not_fit_is_refused_with_the_reason(campus):
    await campus.book("card", 3, "class", 2, 4)
    campus.add_node("cloud-1", {CARD: 3})
    for order, why in [
        (("card", 5, "class", 30, 31), "Only 4 of 5 seats would fit on its nodes."),
        (("card", 2, "class", 1, 3), "Only 1 of 2 .* of 3 \u00d7 card for class on 4 Jan at 11:00"),
        (("pair", 1, "class", 3, 5), "Only 0 of 1 seat would fit beside"),
        (("cloud", 7, "class", 2, 4), "Only 6 of 7"),
        (("office", 1, "class", 8, 10), "office is not open for all of that time."),
        (("staff", 1, "class", 8, 9), "no template 'staff' for the group class"),
        (("card", 1, "clas", 8, 9), "The hub has no group 'clas'."),
        (("card", 1, "class", -3, -2), "That time has passed."),
        (("card", 3, "class", 8, 9, "vision"), "would take 3 GPUs at once, .* quota is 2 GPUs"),
    ]:
        with pytest.raises(Refused, match=why):
            await campus.book(*order)
    await campus.book("card", 1, "class", 3, 5)
    await campus.book("card", 3, "class", 4.25, 6)
    for hours in ((10, 11), (12, 13), (10, 13)):  # never more than two at once
        await campus.book("card", 1, "class", *hours, "vision")
    assert len(campus.parts.bookings.all) == 6


async def test_only_a_run_that_is_in_the_way_gets_an_end_and_is_stopped(campus):
    await campus.book("card", 3, "class", 2, 4)
    opens_at = campus.now + OPENS
    assert (await campus.start("ann", "card")).stop is None
    await campus.tick(1)
    shown = (await campus.card("bob", "card")).stop
    assert (shown.at, shown.reason) == (opens_at, "its place is booked for class")
    assert (await campus.start("bob", "card")).stop == shown
    for _ in range(OPENS // 60 + 1):
        await campus.tick(60)
    assert {user for user, _ in campus.stopped} == {"bob"}
    assert 0 <= campus.stopped[0][1] - opens_at < 60
    assert sum("will stop in" in text for _, text in campus.sent) == 2


async def test_an_end_is_lifted_when_room_comes_or_the_booking_goes(campus):
    number = await campus.book("card", 3, "class", 2, 4)
    for user in ("ann", "bob", "cy"):
        await campus.start(user, "card")
        await campus.tick(1)
    assert len(campus.parts.ends) == 2
    campus.delete("ann")
    await campus.tick(1)
    assert [campus.parts.ledger.runs[run].user_name for run in campus.parts.ends] == ["cy"]
    await campus.parts.booking_actions.cancel(number, "admin")
    await campus.tick(1)
    assert not campus.parts.ends


async def test_a_run_without_an_end_is_steered_off_the_seats_cores(campus):
    await campus.book("card", 2, "class", 2, 4)
    assert (await campus.start("ann", "cores")).stop is None
    assert campus.node_of("ann") == "gpu-2"
    assert (await campus.card("bob", "cores")).stop


async def test_a_running_server_gives_way_only_with_a_days_notice(campus):
    await campus.start("ann", "pair")
    await campus.tick()
    with pytest.raises(Refused, match="It would stop 1 running server"):
        await campus.book("card", 3, "class", 20, 22)
    await campus.book("card", 3, "class", 26, 28)
    assert "until tomorrow at 10:45. It will be stopped then, if its place" in campus.sent[-1][1]


async def test_seats_are_for_the_group_and_unclaimed_ones_lapse(campus):
    await campus.book("card", 3, "class", 2, 4)
    await campus.start("ann", "card")
    await campus.tick(OPENS)
    refusal = await campus.start("bob", "card")
    assert refusal.refused
    assert refusal.reason.startswith("Seats are booked for class until 13:00.")
    await campus.join("bob", "card")
    assert (await campus.card("s0", "card")).status == "A seat is booked for you"
    for student in ("s0", "s1"):
        assert not (await campus.start(student, "card")).refused
    assert (await campus.start("s0", "card", server="second")).refused, "one seat each"
    await campus.tick(45 * 60 - 1)
    campus.delete("s1")
    await campus.tick()
    assert campus.holders() == []
    await campus.tick(1)
    assert campus.holders() == ["bob"]
    assert (await campus.start("s2", "card")).refused
    assert not (await campus.start("s1", "card")).refused, "a claimed seat outlasts a restart"
    assert not campus.stopped


async def test_no_more_of_the_group_get_in_than_there_are_seats(campus):
    await campus.book("special", 2, "class", 2, 4)
    ends_at = campus.now + 4 * HOUR
    assert (await campus.start("s0", "special")).state == "on_request"
    await campus.tick(OPENS)
    decisions = [await campus.start(student, "special") for student in ("s0", "s1", "s2")]
    assert [decision.refused for decision in decisions] == [False, False, True]
    assert decisions[0].stop.at == ends_at
    while campus.now < ends_at:
        await campus.tick(300)
    assert sorted(campus.stopped) == [("s0", ends_at), ("s1", ends_at)]
    assert not campus.parts.bookings.all


async def test_a_leads_booking_approves_only_what_their_team_pays(campus):
    await campus.book("special", 1, "class", 0, 2, team="vision")
    assert (await campus.start("s0", "special")).state == "on_request"
    assert not (await campus.start("vic", "special")).refused


async def test_a_member_who_is_early_is_not_stopped_for_their_own_seat(campus):
    await campus.book("card", 4, "class", 2, 4)
    assert (await campus.start("s0", "card")).stop is None
    await campus.tick(OPENS)
    await campus.tick(600)
    assert not campus.stopped
    starts = [await campus.start(f"s{number}", "card") for number in range(1, 5)]
    assert [decision.refused for decision in starts] == [False, False, False, True]


async def test_bookings_and_claims_outlast_a_crash(database_url):
    async with Campus(CATALOG, database_url, NODES) as campus:
        campus.people.groups = {"s0": ["class"]}
        await campus.book("pair", 2, "class", 0, 4)
        await campus.start("s0", "pair")
        await campus.tick()
        await campus.crash()
        campus.delete("s0")
        await campus.tick(HOUR)
        await campus.boot()
        assert (await campus.card("bob", "pair")).free == 1
        assert (await campus.card("s0", "pair")).status == "A seat is booked for you"


async def test_admins_hear_of_a_booking_that_has_lost_its_room_or_its_template(campus):
    await campus.book("card", 3, "class", 2, 4)
    campus.remove_node("gpu-2")
    await campus.tick()
    assert "lacks 1 seat" in campus.parts.alerts.by_topic["bookings"]
    campus.catalog = load_catalog(CATALOG | {"templates": {}})
    await campus.parts.use(campus.catalog)
    await campus.tick()
    assert list(campus.parts.alerts.by_topic) == ["dormant bookings"]
    assert not campus.parts.bookings.keeps_places


@pytest.mark.parametrize("then", ["put back", "cancelled", "over"])
async def test_the_alert_of_a_booking_without_its_template_ends_with_its_cause(campus, then):
    number, usual = await campus.book("card", 3, "class", 2, 4), campus.catalog
    campus.catalog = load_catalog(CATALOG | {"templates": {}})
    await campus.parts.use(campus.catalog)
    await campus.tick()
    assert "3 \u00d7 card for class" in campus.parts.alerts.by_topic["dormant bookings"]

    if then == "put back":
        campus.catalog = usual
        await campus.parts.use(usual)
    elif then == "cancelled":
        await campus.parts.booking_actions.cancel(number, "admin")
    await campus.tick(4 * HOUR if then == "over" else 2 * HOUR)
    assert campus.parts.alerts.by_topic == {}
    if then == "put back":
        assert (await campus.card("s0", "card")).status == "A seat is booked for you"


async def test_a_booking_that_returns_late_spares_what_started_while_it_lay_dormant(campus):
    number, usual = await campus.book("card", 3, "class", 2, 4), campus.catalog
    campus.catalog = load_catalog(CATALOG | {"templates": {"pair": CATALOG["templates"]["pair"]}})
    await campus.parts.use(campus.catalog)
    await campus.tick()
    assert (await campus.start("ann", "pair")).stop is None
    await campus.tick(60)
    await campus.crash()
    campus.catalog = usual
    await campus.boot()
    for _ in range(36):
        await campus.tick(200)

    assert campus.stopped == []
    assert campus.parts.bookings.lacking(number) == 1


async def test_a_second_booking_for_a_group_adds_seats(campus):
    await campus.book("special", 2, "class", 2, 4)
    await campus.book("special", 1, "class", 2, 4)
    await campus.tick(OPENS)
    assert not (await campus.start("s0", "special")).refused
    assert (await campus.card("bob", "card")).free == 1
    assert (await campus.start("s0", "special", server="second")).refused
    await campus.tick()
    starts = [await campus.start(f"s{number}", "special") for number in range(1, 4)]
    assert [decision.refused for decision in starts] == [False, False, True]


async def test_a_server_that_ends_before_a_booking_gives_way_for_a_newer_one(campus):
    await campus.start("ann", "brief")
    await campus.tick(1)
    await campus.start("bob", "card")
    await campus.tick(1)
    await campus.book("card", 3, "class", 2, 4)
    await campus.tick(1)
    assert [campus.parts.ledger.runs[run].user_name for run in campus.parts.ends] == ["ann"]


async def test_a_member_who_is_in_line_is_offered_their_seat(campus):
    await campus.book("card", 2, "class", 2, 4)
    for user in ("ann", "bob", "cy", "dee"):
        await campus.start(user, "card")
        await campus.tick(1)
    await campus.join("eve", "card")
    await campus.join("s0", "card")
    await campus.join("s1", "card", auto_start=True)
    await campus.tick(OPENS)
    for user in ("cy", "dee"):
        campus.delete(user)
    for _ in range(2):
        await campus.tick(5)
    assert campus.holders() == ["s0"]
    assert campus.waitlist_notice("s1") == "card was started for you."
    campus.delete("ann")
    await campus.tick()
    assert campus.holders() == ["eve", "s0"]


async def test_a_seat_is_released_once_its_owner_has_stopped_and_left_the_group(campus):
    await campus.book("pair", 1, "class", 0, 4)
    await campus.start("s0", "pair")
    await campus.tick()
    del campus.people.groups["s0"]
    await campus.tick(HOUR)
    campus.delete("s0")
    await campus.tick(10)
    assert (await campus.card("bob", "pair")).free == 2


async def test_seats_that_open_in_the_middle_of_a_judgement_are_kept(campus):
    await campus.book("card", 3, "class", 2, 4)
    await campus.start("ann", "card")
    await campus.tick()
    campus.now += OPENS
    standing = campus.parts.quotas.status(await campus.payers("ann"))
    with campus.parts.reservations.replacing("hub/ann-", "1:ann"):
        campus.parts.admission.decide(campus.candidate("card")[0], standing)
    assert (await campus.card("bob", "card")).refused


async def test_admins_hear_of_a_booking_that_new_hours_leave_out(campus):
    await campus.book("card", 3, "class", 2, 4)
    campus.catalog = load_catalog(CATALOG | {"pools": CATALOG["pools"] | {"gpu": GPU | MORNINGS}})
    await campus.parts.use(campus.catalog)
    await campus.tick()
    assert "is not open for all of its time" in campus.parts.alerts.by_topic["bookings"]


async def test_seats_must_fit_the_namespaces_quota(campus):
    campus.set_quota({f"requests.{CARD}": "3"}, {f"requests.{CARD}": "3"})
    await campus.book("pair", 1, "class", 2, 4)
    with pytest.raises(Refused, match="Only 1 of 2 seats would fit in the hub's share"):
        await campus.book("card", 2, "class", 3, 5)
    await campus.book("card", 3, "class", 5, 6)


async def test_nobody_is_told_of_a_stop_that_is_not_enforced(campus):
    await campus.parts.use(load_catalog(CATALOG | {"mode": "observe"}))
    await campus.start("ann", "pair")
    await campus.tick()
    await campus.book("card", 3, "class", 26, 28)
    assert not campus.sent


async def test_a_member_keeps_their_held_place_when_seats_open(campus):
    await campus.book("card", 1, "class", 2, 4)
    for user in ("ann", "bob", "cy", "dee"):
        await campus.start(user, "card")
    await campus.tick(OPENS - 60)
    for user in ("s0", "eve"):
        await campus.join(user, "card")
    campus.delete("ann")
    await campus.tick()
    campus.now += 60
    campus.delete("dee")
    await campus.tick()
    await campus.start("s1", "card")
    await campus.tick()
    assert campus.holders() == ["s0"]
