"""Requests, rules, grants and resizes, on an injected clock."""

import asyncio
from contextlib import suppress
from fractions import Fraction

import pytest

from hubslice_spawner.cluster.watch import ApiRefused
from hubslice_spawner.policy.errors import Refused
from hubslice_spawner.policy.grants import Grant, Wish
from hubslice_spawner.store.upgrade_requests import Verdict
from hubslice_spawner.upgrades.deciders import Decider
from tests.support.simulation import HOUR, Simulation

DAY = 24 * HOUR
CATALOG = {
    "time_zone": "UTC",
    "currency": "EUR",
    "rates": {"cpu": "0.5"},
    "pools": {"all": {}},
    "templates": {
        "small": {"pool": "all", "cpu": 1},
        "both": {"pool": "all", "cpu": 1, "memory": "1Gi"},
        "ranged": {"pool": "all", "cpu": {"min": 1, "max": 6}},
        "medium": {"pool": "all", "cpu": 4},
        "large": {"pool": "all", "cpu": 16},
        "huge": {"pool": "all", "cpu": 64},
        "special": {"pool": "all", "cpu": 2, "on_request": True},
    },
    "quotas": {"default": {"cpu": 4}, "groups": {"metered": {"cpu_hours": 2, "per": "week"}}},
    "teams": {
        "vision": {"cpu": 10, "cpu_hours": 500, "per": "week", "leads": ["Lea"]},
        "speech": {},
    },
    "approvals": {
        "staff": {"groups": ["staff"], "templates": ["special", "large"], "max_hours": 4}
        | {"cap_hours": 6, "per": "week", "only_when_free": True},
        "cores": {"groups": ["staff"], "cpu": 8, "max_hours": 2, "cap_hours": 100, "per": "week"},
    },
}
LEAD = Decider("lea", ["vision"])


def cores(count, hours=2, template="small"):
    return Wish(hours, template, cpu=Fraction(count))


@pytest.fixture
async def hub(database_url):
    async with Simulation(
        CATALOG, database_url, allocatable={"cpu": "20", "memory": "64Gi", "pods": "50"}
    ) as hub:
        hub.people.groups = {"sam": ["staff"], "vic": ["vision"], "lea": ["vision"]}
        yield hub


async def settle(hub, seconds=0):
    await hub.tick(seconds)
    for _ in range(3):
        await hub.tick()


async def steps(hub):
    return [row["action"] for row in reversed(await hub.parts.journal.audit(100))]


def run_of(hub, user):
    return next(run for run in hub.parts.ledger.runs.values() if run.user_name == user)


@pytest.mark.parametrize(
    ("user", "wish", "outcome"),
    [
        ("ann", Wish(2, "medium"), "allowed"),  # only without the server that it replaces
        ("ann", Wish(2, "large"), "needs_approval"),
        ("ann", Wish(2, "huge"), "never_fits"),
        ("ann", cores(2), "needs_approval"),
        ("ann", cores(32), "never_fits"),
        ("vic", Wish(2, "large"), "never_fits"),
        ("sam", Wish(4, "large"), "automatic"),
        ("sam", Wish(5, "large"), "needs_approval"),
        ("sam", cores(8), "automatic"),
        ("sam", cores(9), "needs_approval"),
    ],
)
async def test_the_form_says_what_would_happen(hub, user, wish, outcome):
    await hub.start(user, "small")
    assert (await hub.parts.upgrade_requests.preview(hub.asker(user), wish)).outcome == outcome


async def test_a_rule_has_a_cap_and_yields_to_others(hub):
    async def ask(template, hours):
        return (await hub.ask("sam", Wish(hours, template))).status

    assert sorted(await asyncio.gather(ask("large", 4), ask("special", 4))) == [
        "approved",
        "pending",
    ]
    assert await ask("special", 4) == "pending", "the same request"
    with pytest.raises(Refused, match="Withdraw it first"):
        await ask("special", 2)
    (waiting,) = hub.parts.request_table.pending
    await hub.parts.upgrade_requests.close(
        hub.parts.request_table.pending[waiting], Verdict("withdrawn", "sam")
    )

    await settle(hub, 15 * DAY)
    await hub.ask("ann", Wish(1, "special"))
    assert await ask("special", 1) == "pending", "someone else waits for it"
    assert await ask("large", 1) == "approved"
    assert "lapsed" in await steps(hub)


async def test_sending_twice_makes_one_request_and_open_ones_are_limited(hub):
    await hub.start("sam", "small")
    for wish in (cores(8), cores(9)):
        first, second = await asyncio.gather(hub.ask("sam", wish), hub.ask("sam", wish))
        assert first.id == second.id
    for count in range(10, 14):
        await hub.ask("sam", cores(count))
    with pytest.raises(Refused, match="5 requests waiting"):
        await hub.ask("sam", cores(14))


async def test_two_verdicts_at_once_give_one_outcome(hub):
    request = await hub.ask("vic", Wish(2, "special"))
    assert hub.readers == ["admin", "lea"]
    outcomes = await asyncio.gather(
        hub.parts.upgrade_requests.close(request, Verdict("denied", "admin")),
        hub.parts.upgrade_requests.approve(request, hub.asker("vic"), request.wish, LEAD, ""),
        return_exceptions=True,
    )

    assert (outcomes[0].status, outcomes[1].status) == ("denied", 409)
    assert hub.parts.grant_table.all() == []


async def test_a_lead_decides_within_their_teams_limits_and_not_for_themselves(hub):
    await hub.start("vic", "small")
    team_budget = Wish(1, budget="cpu_hours", scope="team:vision", amount=Fraction(5))
    for user, wish in [
        ("lea", Wish(1, "special")),
        ("ann", Wish(1, "special")),
        ("vic", team_budget),
    ]:
        with pytest.raises(Refused, match="not yours to decide"):
            await hub.grant(user, wish, LEAD)
    request = await hub.ask("vic", cores(8))
    with pytest.raises(Refused, match="team vision's CPU quota is 10 cores"):
        await hub.parts.upgrade_requests.approve(request, hub.asker("vic"), cores(12), LEAD, "")

    await hub.grant("vic", Wish(1, "special"), LEAD)
    hub.people.groups["vic"] = ["speech"]
    assert (await hub.start("vic", "special", "x")).refused, "the lead's own team must pay"


async def test_more_budget_lasts_for_its_period(hub):
    hub.people.groups["ann"] = ["metered"]
    await hub.start("ann", "small")
    await settle(hub, 3 * HOUR)
    assert (await hub.start("ann", "small", "x")).refused

    await hub.grant("ann", Wish(1, budget="cpu_hours", scope="user", amount=Fraction(5)))
    assert not (await hub.start("ann", "small", "x")).refused
    await settle(hub, 7 * DAY)
    assert hub.parts.quotas.status(await hub.payers("ann")).limits[-1].limit == 2


async def test_a_groups_grant_reaches_later_members_with_hours_of_their_own(hub):
    given = await hub.parts.grant_table.give(
        Grant(0, "group:course", Wish(1, "special"), hub.now + DAY), "", "admin"
    )
    hub.people.groups["ann"] = ["Course"]
    await hub.start("ann", "special")
    await settle(hub)
    await settle(hub, 2 * HOUR)
    hub.people.groups["bob"] = ["course"]

    assert (await hub.start("ann", "special", "x")).refused
    assert not (await hub.start("bob", "special")).refused
    await settle(hub)
    await settle(hub, 600)
    await hub.parts.grant_table.end(given.id, "revoked", "admin")
    await settle(hub)
    assert "bob" not in dict(hub.stopped), "not without five minutes' warning"
    await settle(hub, 300)
    assert "bob" in dict(hub.stopped)


async def test_a_renewal_keeps_the_server_running(hub):
    await hub.grant("ann", Wish(1, "special"))
    await hub.start("ann", "special")
    await settle(hub)
    await settle(hub, 50 * 60)
    assert run_of(hub, "ann").warnings
    await hub.grant("ann", Wish(2, "special"))
    await settle(hub, 600)
    await settle(hub, 115 * 60)
    assert hub.stopped == []

    await settle(hub, 300)
    assert dict(hub.stopped).keys() == {"ann"}


async def test_a_server_grows_is_charged_at_its_size_and_shrinks_after_a_warning(hub):
    await hub.start("ann", "small")
    await settle(hub, HOUR)
    await hub.grant("ann", cores(8))
    await settle(hub)
    (limit,) = hub.parts.quotas.status(await hub.payers("ann")).limits[:1]
    assert (limit.used, limit.limit) == (8, 11)

    await settle(hub, 2 * HOUR - 300)
    assert "will go back to 1 core in 5 minutes" in hub.sent[-1][1]
    await settle(hub, 300)

    rows = [(r["cpu"], r["rate"], r["ended_at"] - r["started_at"]) for r in await hub.rows()]
    assert rows == [("1.000000", "0.500000", HOUR), ("8.000000", "4.000000", 2 * HOUR)]
    assert (hub.resizes, hub.stopped) == (["8000m", "1000m"], [])
    assert await steps(hub) == [
        "requested",
        "approved",
        "granted",
        "first_used",
        "resized",
        "expired",
        "shrunk",
    ]


async def test_a_size_within_the_templates_range_is_allowed_and_lifts_no_limit(hub):
    await hub.start("ann", "ranged")
    await settle(hub)
    assert (await hub.ask("ann", cores(3, template="ranged"))).status == "approved"
    await settle(hub)

    assert hub.resizes == ["3000m"]
    assert (await hub.start("ann", "ranged", "x")).state == "available"
    assert (await hub.start("ann", "ranged", "y")).refused
    assert (await hub.ask("ann", cores(5, template="ranged"))).status == "pending", "over the quota"


async def sizes_by_the_hour(hub, hours):
    """Cores and GiB, ten minutes into each hour."""
    sizes = []
    for step in range(12 * hours):
        await settle(hub, 300)
        if step % 12 == 1:
            size = hub.parts.pods.by_key["hub/ann-"].actual_size
            sizes.append((size.cpu // 1000, size.memory // 2**30))
    return sizes


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (Wish(3, "both", memory=2**33), [(8, 8), (8, 8), (1, 8), (1, 1)]),
        (Wish(1, "both", memory=2**33), [(8, 8), (8, 1), (1, 1), (1, 1)]),
        (cores(8, 1, "both"), [(8, 1), (8, 1), (8, 1), (1, 1)]),
        (cores(6, 1, "both"), [(8, 1), (8, 1), (6, 1), (1, 1)]),
        (cores(12, 1, "both"), [(12, 1), (8, 1), (1, 1), (1, 1)]),
    ],
    ids=["longer memory", "shorter memory", "renewal", "smaller renewal", "larger"],
)
async def test_each_grant_of_a_size_ends_in_its_own_time(hub, second, expected):
    await hub.start("ann", "both")
    for wish in (cores(8, 2, "both"), second):
        await settle(hub)
        await hub.grant("ann", wish)
    await settle(hub)

    assert await sizes_by_the_hour(hub, 4) == expected
    assert hub.stopped == []


async def test_a_size_returns_when_its_server_is_started_again(hub):
    await hub.start("ann", "small")
    await settle(hub)
    await hub.grant("ann", cores(8))
    await settle(hub)
    waiting = await hub.ask("ann", cores(12))
    hub.delete("ann")
    await settle(hub, 60)
    for server in ("", "other"):
        await hub.start("ann", "small", server)
    await settle(hub)

    assert hub.resizes == ["8000m", "8000m"]
    assert (await hub.parts.request_table.get(waiting.id)).status == "withdrawn"


async def test_what_could_not_be_taken_back_is_not_added_in_place(hub):
    await hub.start("ann", "small")
    await settle(hub)
    await hub.grant("ann", Wish(1, "small", memory=2**33))
    await settle(hub)

    assert hub.resizes == []
    assert "no such size" in str(run_of(hub, "ann").unmet)


async def test_a_size_that_arrives_after_all_is_used_and_ends(hub):
    await hub.start("ann", "small")
    await settle(hub)
    hub.resize_answer = "Deferred"
    await hub.grant("ann", cores(8))
    await hub.tick()
    hub.resize_answer = ApiRefused(422, "cannot be decreased")
    await settle(hub)
    pod = hub.pods["hub/ann-"]
    pod["status"]["containerStatuses"][0]["resources"] = pod["spec"]["containers"][0]["resources"]
    hub.retell("MODIFIED", "ann")
    await settle(hub)

    await settle(hub, HOUR)
    assert hub.stopped == []
    for seconds in (HOUR - 300, 300):
        await settle(hub, seconds)
    assert dict(hub.stopped).keys() == {"ann"}


async def test_a_spent_budget_holds_against_a_resize(hub):
    hub.people.groups["ann"] = ["metered", "staff"]
    await hub.start("ann", "small")
    await settle(hub, 3 * HOUR)
    await hub.ask("ann", cores(8))
    await settle(hub)

    assert hub.resizes == []
    assert "is spent" in str(run_of(hub, "ann").unmet)


async def test_a_teams_grant_outlasts_its_first_users_hours(hub):
    await hub.parts.grant_table.give(
        Grant(0, "team:vision", Wish(1, "special"), hub.now + DAY), "", "admin"
    )
    await hub.start("vic", "special")
    await settle(hub)
    await settle(hub, 2 * HOUR)
    assert not (await hub.start("lea", "special")).refused


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("Deferred", "no room for that now"),
        ("Infeasible", "cannot give it that size"),
        (
            ApiRefused(404, "the server could not find the requested resource"),
            "cluster cannot resize",
        ),
    ],
)
async def test_a_resize_that_cannot_be_had_is_taken_back(hub, answer, cause):
    await hub.start("ann", "small")
    await settle(hub)
    hub.resize_answer = answer
    request = await hub.grant("ann", cores(8))
    await settle(hub, 10)
    await settle(hub, HOUR)

    assert cause in str(run_of(hub, "ann").unmet)
    assert await hub.used("ann", "user", "cpu") == 1
    assert await hub.rows() == []
    assert hub.parts.grant_table.get(request.grant_id, "1:ann").first_used_at is None


async def test_a_resize_does_not_pass_the_teams_limit(hub):
    for user, template in [("vic", "small"), ("lea", "medium")]:
        await hub.start(user, template)
    await settle(hub)
    await hub.grant("vic", cores(8))
    await settle(hub)

    assert hub.resizes == []
    assert "team vision's CPU quota" in str(run_of(hub, "vic").unmet)


async def test_a_server_that_cannot_shrink_is_stopped(hub):
    await hub.start("ann", "small")
    await settle(hub)
    await hub.grant("ann", cores(8))
    await settle(hub)
    await settle(hub, 2 * HOUR - 300)
    hub.resize_answer = "Infeasible"
    await settle(hub, 300)
    assert hub.stopped == [], "a node's complaint may pass"
    await settle(hub, 61)

    assert dict(hub.stopped).keys() == {"ann"}


class Killed(Exception):
    pass


async def test_a_crash_between_any_two_steps_loses_nothing_and_repeats_nothing(tmp_path):
    for fatal in range(1, 1000):
        async with Simulation(CATALOG, f"sqlite:///{tmp_path}/{fatal}.sqlite") as hub:
            await hub.start("ann", "small")
            await settle(hub)
            crashed = await live_through_a_crash(hub, fatal)

            assert hub.resizes == ["8000m", "1000m"], fatal
            taken = await steps(hub)
            assert sorted(taken) == sorted(set(taken)), fatal
            assert len(taken) == 7, fatal
            assert [row["cpu"] for row in await hub.rows()] == ["1.000000", "8.000000"], fatal
        if not crashed:
            break
    assert fatal > 15


async def live_through_a_crash(hub, fatal):
    """The hub dies just after its transaction of that number, before it can act on it."""
    transact, count = hub.database.transact, 0

    async def dying(work):
        nonlocal count
        if count < fatal:
            result, count = await transact(work), count + 1
            if count < fatal:
                return result
        raise Killed

    hub.database.transact = dying
    for seconds, step in [
        (60, lambda: hub.grant("ann", cores(8))),
        (0, lambda: settle(hub)),
        (2 * HOUR - 300, lambda: settle(hub)),
        (300, lambda: settle(hub)),
    ]:
        hub.now += seconds
        with suppress(Killed):
            await step()
        if count == fatal and hub.database.transact is dying:
            hub.database.transact = transact
            await hub.crash()
            await hub.boot()
            await step()
    hub.database.transact = transact
    return count == fatal
