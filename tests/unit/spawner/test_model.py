"""Edits, bookings, the line, grants, restarts, lost nodes and crashes at random, against a model.

No limit is passed, nothing spent or promised is lost, no server stops without a cause and a
warning, and the review of an edit foretells each stop that it brings forward.
"""

import pytest
import sqlalchemy as sa

from hubslice_spawner.admission import sizing
from hubslice_spawner.admission.quotas import QuotaTracker
from hubslice_spawner.bookings import seats
from hubslice_spawner.catalog import effects, names
from hubslice_spawner.policy.grants import Grant
from hubslice_spawner.policy.names import Renaming
from hubslice_spawner.policy.stops import end_of_booking
from hubslice_spawner.store import ledger, tables
from hubslice_spawner.waitlist.controller import WaitlistController
from hubslice_spawner.workloads.identity import PodIdentity
from hubslice_spawner.workloads.restarts import Restarts
from tests.support.model.site import Site
from tests.support.model.steps import Steps

STEPS = 120


async def play(seed, spoil=None, focus=()):
    site = Site()
    if spoil:
        spoil(site)
    async with site:
        await Steps(site, seed).take(STEPS, focus)
    return site.seen


async def test_nothing_is_passed_or_lost():
    seen = {each for seed in range(20) for each in await play(seed)}
    seen |= {each for seed in range(3) for each in await play(seed, focus=["grant", "revoke"])}
    stops = {f"stopped: {it}" for it in ("max_hours", "budget", "closing", "grant", "booking")}
    others = {"on a grant", "on a seat", "killed in a restart"}
    assert seen >= stops | others | {"a stop brought forward", "a booking left short"}


@pytest.mark.long
@pytest.mark.parametrize("seed", range(400))
async def test_nor_with_many_more_seeds(seed):
    await play(seed)


def former_behaviours(patch):
    """Each puts back one thing that 0.2.0 did."""
    recognise, landings, need = names.recognise, sizing.landings, seats.Need

    async def nothing(*_):
        return []

    async def drop(self, number, *_):
        await self._table.remove(number)

    def by_currency(site):
        def query():
            row = tables.ledger.c
            own = row.account == sa.bindparam("name")
            return ledger.seconds_where(own & (row.currency == site.catalog.currency))

        patch(ledger, "seconds_of_account", query)

    def blind_to_nodes(_):
        patch(sizing, "landings", lambda *a: (landings(*a)[0]._replace(is_expected=True),))
        patch(PodIdentity, "_placed", lambda self, stamp, *_: stamp)

    def blocking(site):
        site.rules["quotas"]["default"]["when_spent"] = "block"
        site.catalog = site.catalog.model_validate(site.rules.as_typed())

    def setting(target, name, value):
        return lambda _: patch(target, name, value)

    return {
        "names are not followed": setting(
            names, "recognise", lambda *a: recognise(*a)._replace(renaming=Renaming())
        ),
        "a booking ends anyone": setting(seats, "Need", lambda *a: need(*a[:-1], None)),
        "a budget's grant recurs": setting(Grant, "counts_in", lambda *_: True),
        "a currency renews budgets": by_currency,
        "a deletion renews budgets": setting(QuotaTracker, "deleted_namesakes", nothing),
        "a kill loses a restart's places": setting(Restarts, "keep_places", lambda _: None),
        "a lost node is free of charge": lambda site: setattr(site, "hears_answers", False),
        "pools and shares ignore the node": blind_to_nodes,
        "a seat lifts for its booker": setting(seats.Bookings, "booker_of", lambda *_: None),
        "cancelling ends no server": setting(
            seats.Bookings, "end_of_seat", lambda _, stamp: end_of_booking(stamp.booked_until)
        ),
        "a spent budget only blocks": blocking,
        "the line goes with its template": setting(WaitlistController, "_lay_dormant", drop),
        "the review misses bookings": setting(effects, "_broken_promises", nothing),
    }


FOCUS = {
    "a booking ends anyone": ["book", "stop", "roll_back"],
    "a budget's grant recurs": ["grant", "wait"],
    "a deletion renews budgets": ["delete_user", "stop"],
    "a kill loses a restart's places": ["grant", "upgrade"],
    "a lost node is free of charge": ["lose_node"],
    "a seat lifts for its booker": ["book", "cancel", "stop"],
    "cancelling ends no server": ["book", "cancel"],
    "the line goes with its template": ["join", "roll_back"],
}
"""The steps that bring each to light within a few seeds."""


@pytest.mark.parametrize("behaviour", former_behaviours(None))
async def test_it_finds(behaviour, monkeypatch):
    focus = FOCUS.get(behaviour, ())
    for seed in range(30):
        with monkeypatch.context() as patched:
            try:
                await play(seed, former_behaviours(patched.setattr)[behaviour], focus)
            except AssertionError:
                break
    else:
        pytest.fail("No seed found it.")
    await play(seed, focus=focus)  # so it was the behaviour that failed
