from fractions import Fraction

import pytest

from hubslice_spawner.policy.availability import Availability, Shortage
from hubslice_spawner.policy.decision import Ask, decide
from hubslice_spawner.policy.grants import Grant, Wish
from hubslice_spawner.policy.quota import Limit, QuotaStatus

SEVENTH = {"cpu": Fraction(1), "gpus": Fraction(1, 7)}
GRANT = Grant(1, "account:1", Wish(2, "t"), lapses_at=10**9)
FIXED, UNDECLARED = {"fixed_pool": True}, {}


def holding(count, grants=(), scope="user"):
    limit = Limit(scope, "gpus", count * SEVENTH["gpus"], Fraction(1))
    return QuotaStatus(0, [limit], {grant.wish.template: grant for grant in grants})


@pytest.mark.parametrize(
    ("pool", "room", "state", "refused"),
    [
        (FIXED, Availability(3), "available", False),
        (FIXED, Availability(None), "unknown", False),
        (FIXED, Availability(0, Shortage.BUSY), "full", True),
        (FIXED, Availability(0, Shortage.TOO_SMALL), "never_fits", True),
        (FIXED, Availability(0, Shortage.NO_NODES), "never_fits", True),
        ({"nodes_to_come": 2}, Availability(0, Shortage.NO_NODES), "scales_up", False),
        ({"nodes_to_come": 2}, Availability(0, Shortage.BUSY), "scales_up", False),
        ({"nodes_to_come": 2}, Availability(0, Shortage.NAMESPACE_FULL), "full", False),
        ({"nodes_to_come": 0}, Availability(0, Shortage.BUSY), "full", False),
        (UNDECLARED, Availability(0, Shortage.BUSY), "full", False),
        (UNDECLARED, Availability(0, Shortage.TOO_SMALL), "never_fits", False),
        (UNDECLARED, Availability(0, Shortage.NO_NODES), "unknown", False),
    ],
)
def test_only_a_fixed_pool_is_refused_for_want_of_room(pool, room, state, refused):
    decision = decide(Ask("t", SEVENTH, **pool), holding(0), room)
    assert (decision.state, decision.refused, decision.free) == (state, refused, room.free)


def test_seven_sevenths_are_exactly_one_card():
    assert not decide(Ask("t", SEVENTH), holding(6), Availability(1)).refused
    assert decide(Ask("t", SEVENTH), holding(7), Availability(1)).reason.startswith(
        "It needs 1/7 GPU, and your GPU quota is 1 GPU, with 1 GPU in use. Stop another server"
    )


def test_quota_holds_when_capacity_is_unknown():
    assert decide(Ask("t", SEVENTH), holding(7), Availability(None)).state == "over_quota"


def test_nobody_is_told_to_request_what_can_never_fit():
    ask = Ask("t", SEVENTH, on_request=True, fixed_pool=True)
    assert decide(ask, holding(0), Availability(0, Shortage.TOO_SMALL)).state == "never_fits"


def test_a_grant_is_spent_only_where_it_is_needed():
    grant = GRANT
    assert decide(Ask("t", SEVENTH), holding(0, [grant]), Availability(1)).grant is None
    assert decide(Ask("t", SEVENTH), holding(7, [grant]), Availability(1)).grant == grant


def test_a_grant_does_not_lift_a_teams_limit():
    decision = decide(Ask("t", SEVENTH), holding(7, [GRANT], "team:a"), Availability(1))
    assert (decision.refused, decision.requestable) == (True, False)
