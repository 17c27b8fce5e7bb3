from datetime import UTC, datetime, timedelta
from fractions import Fraction

import pytest

from hubslice_spawner.policy.decision import Ask, decide
from hubslice_spawner.policy.quota import Grant, Holding, standing
from hubslice_spawner.policy.room import Room, Shortage

NOW = datetime(2027, 3, 1, tzinfo=UTC)
SEVENTH = {"cpu": Fraction(1), "gpus": Fraction(1, 7)}
QUOTA = {"cpu": None, "gpus": Fraction(1)}
FIXED, UNDECLARED = {"fixed_pool": True}, {}


def holding(count, grants=()):
    return standing(QUOTA, [Holding("ann", SEVENTH)] * count, grants, NOW)


@pytest.mark.parametrize(
    ("pool", "room", "state", "refused"),
    [
        (FIXED, Room(3), "available", False),
        (FIXED, Room(None), "unknown", False),
        (FIXED, Room(0, Shortage.BUSY), "full", True),
        (FIXED, Room(0, Shortage.TOO_SMALL), "never_fits", True),
        (FIXED, Room(0, Shortage.NO_NODES), "never_fits", True),
        ({"nodes_to_come": 2}, Room(0, Shortage.NO_NODES), "scales_up", False),
        ({"nodes_to_come": 2}, Room(0, Shortage.BUSY), "scales_up", False),
        ({"nodes_to_come": 2}, Room(0, Shortage.NAMESPACE_FULL), "full", False),
        ({"nodes_to_come": 0}, Room(0, Shortage.BUSY), "full", False),
        (UNDECLARED, Room(0, Shortage.BUSY), "full", False),
        (UNDECLARED, Room(0, Shortage.TOO_SMALL), "never_fits", False),
        (UNDECLARED, Room(0, Shortage.NO_NODES), "unknown", False),
    ],
)
def test_only_a_fixed_pool_is_refused_for_want_of_room(pool, room, state, refused):
    decision = decide(Ask("t", SEVENTH, **pool), holding(0), room)
    assert (decision.state, decision.refused, decision.free) == (state, refused, room.free)


def test_seven_sevenths_are_exactly_one_card():
    assert not decide(Ask("t", SEVENTH), holding(6), Room(1)).refused
    assert decide(Ask("t", SEVENTH), holding(7), Room(1)).reason.startswith(
        "It needs 1/7 GPU, and your GPU quota is 1 GPU, with 1 GPU in use. Stop another server"
    )


def test_quota_holds_when_capacity_is_unknown():
    assert decide(Ask("t", SEVENTH), holding(7), Room(None)).state == "over_quota"


def test_nobody_is_told_to_request_what_can_never_fit():
    ask = Ask("t", SEVENTH, on_request=True, fixed_pool=True)
    assert decide(ask, holding(0), Room(0, Shortage.TOO_SMALL)).state == "never_fits"


def test_a_grant_is_spent_only_where_it_is_needed():
    grant = Grant(1, "t", hours=2, granted_at=NOW)
    assert decide(Ask("t", SEVENTH), holding(0, [grant]), Room(1)).grant is None
    assert decide(Ask("t", SEVENTH), holding(7, [grant]), Room(1)).grant == grant


@pytest.mark.parametrize(
    ("granted_ago", "used_ago", "in_force"),
    [(13 * 24, None, True), (14 * 24, None, False), (500, 1.9, True), (3, 2, False)],
)
def test_a_grant_lapses_unused_or_ends_with_its_hours(granted_ago, used_ago, in_force):
    used_at = used_ago and NOW - timedelta(hours=used_ago)
    grant = Grant(1, "t", 2, NOW - timedelta(hours=granted_ago), used_at)
    assert ("t" in holding(0, [grant]).spare_grants) is in_force
