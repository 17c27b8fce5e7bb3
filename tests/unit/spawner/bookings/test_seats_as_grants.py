"""A seat that stands in for an approval is given and taken back as a grant is."""

import pytest

from tests.support.campus import Campus
from tests.support.simulation import HOUR

CATALOG = {
    "pools": {"gpu": {"labels": {"pool": "gpu"}, "gpu": {"model": "T4"}}},
    "templates": {
        "special": {"pool": "gpu", "cpu": 1, "gpu": 1, "on_request": True},
        "open": {"pool": "gpu", "cpu": 2, "gpu": 1},
    },
    "teams": {"lab": {"leads": ["lea"]}},
}


@pytest.fixture
async def campus():
    async with Campus(CATALOG, "sqlite://", {"gpu-1": {"nvidia.com/gpu": 4}}) as campus:
        campus.people.groups = {"lea": ["lab"], "ann": ["lab"]}
        yield campus


async def book(campus, template="special", hours=13 * 24):
    return await campus.book(template, 2, "lab", 0, hours, team="lab", by="lea")


async def test_a_seat_lifts_nothing_for_the_one_who_booked_it(campus):
    await book(campus)
    assert (await campus.start("lea", "special")).state == "on_request"
    assert not (await campus.start("ann", "special")).refused


async def test_cancelling_stops_what_needed_the_seat_after_five_minutes(campus):
    numbers = [await book(campus), await book(campus, "open")]
    await campus.start("ann", "special")
    await campus.start("lea", "open")
    await campus.tick()
    for number in numbers:
        await campus.parts.booking_actions.cancel(number, "lea")
    await campus.tick()
    assert "in 5 minutes" in (await campus.told("ann"))[0]
    assert "its booking was cancelled" in (await campus.told("ann"))[0]
    await campus.tick(299)
    assert campus.stopped == []
    await campus.tick(1)
    assert campus.stopped == [("ann", campus.now)]


async def test_a_booking_that_takes_its_place_carries_the_server_on(campus):
    number = await book(campus)
    await campus.start("ann", "special")
    await campus.parts.booking_actions.cancel(number, "lea")
    await campus.tick()
    await book(campus, hours=2)
    await campus.tick(600)
    assert (campus.stopped, list(campus.parts.ends.values())) == ([], [campus.now - 600 + 2 * HOUR])


async def test_another_tenant_costs_the_booking_seats_and_nobody_their_server(campus):
    number = await campus.book("special", 1, "lab", 1, 2)
    for user in ("a", "b", "c"):
        assert (await campus.start(user, "open")).stop is None
    await campus.tick()
    campus.add_tenant("late", "gpu-1", {"nvidia.com/gpu": 1})
    for _ in range(12):
        await campus.tick(300)
    assert (campus.stopped, campus.parts.bookings.lacking(number)) == ([], 1)
