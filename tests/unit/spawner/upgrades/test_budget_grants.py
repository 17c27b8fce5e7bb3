"""More of a budget counts once, however periods are cut later."""

from fractions import Fraction

import pytest

from hubslice_config import load_catalog
from hubslice_spawner.policy.grants import Wish
from hubslice_spawner.store.encoding import encode
from hubslice_spawner.store.tables import grants
from hubslice_spawner.web.request_models import grant_model
from tests.support.simulation import HOUR, Simulation, epoch

DAY = 24 * HOUR
TERM = {"start": "2100-01-01", "end": "2100-03-31"}
AHEAD = {"start": "2100-02-01", "end": "2100-03-31"}
MORE = Wish(1, budget="gpu_hours", scope="user", amount=Fraction(100))


def catalog(per):
    budget = {"gpu_hours": 10, "per": per}
    groups = {"daily": {"gpu_hours": 20, "per": "day"}, "long": {"gpu_hours": 900, "per": "month"}}
    return {
        "time_zone": "UTC",
        "templates": {"card": {"cpu": 1, "gpu": 1}},
        "quotas": {"default": budget, "groups": groups},
        "teams": {"vision": budget},
    }


@pytest.fixture
async def hub(tmp_path):
    async with Simulation(catalog(TERM), f"sqlite:///{tmp_path}/store.sqlite") as hub:
        yield hub  # on Monday 4 January, at 09:00


async def cut(hub, per):
    hub.catalog = load_catalog(catalog(per))
    await hub.parts.use(hub.catalog)


async def limit(hub, user="ann", scope="user", parts=None):
    quotas = (parts or hub.parts).quotas
    payers = await quotas.payers(hub.people.named(user), ["vision"])
    found = {(it.scope, it.resource): it.limit for it in quotas.status(payers).limits}
    return found[scope, "gpu_hours"]


async def state(hub, request):
    found = hub.parts.request_states.of(await hub.parts.request_table.get(request.id))
    return found.status, found.end and found.end.at


@pytest.mark.parametrize("scope", ["user", "team:vision"])
async def test_it_does_not_recur_when_the_period_shrinks_and_a_rollback_brings_it_back(hub, scope):
    hub.people.groups["ann"] = ["vision"]
    request = await hub.grant("ann", Wish(1, budget="gpu_hours", scope=scope, amount=MORE.amount))
    await cut(hub, "day")
    assert await limit(hub, scope=scope) == 110
    assert await state(hub, request) == ("approved", epoch("2100-01-05T00:00Z"))

    await hub.tick(DAY)
    await hub.crash()
    await hub.boot()
    assert await limit(hub, scope=scope) == 10
    assert await state(hub, request) == ("expired", None)
    assert [grant_model(it, hub.parts).expires for it in hub.parts.grant_table.all()] == [None]

    await cut(hub, TERM)
    assert await limit(hub, scope=scope) == 110
    assert await state(hub, request) == ("approved", epoch("2100-04-01T00:00Z"))


async def test_it_does_not_recur_in_a_group_with_another_period(hub):
    await hub.grant("ann", MORE)
    await hub.tick(DAY)
    hub.people.groups["ann"] = ["daily"]
    assert await limit(hub) == 20


async def test_it_does_not_count_again_in_a_term_that_is_moved_past_it(hub):
    await hub.grant("ann", MORE)
    await cut(hub, AHEAD)
    await hub.tick(30 * DAY)
    assert await limit(hub) == 10


async def test_it_lasts_to_the_end_of_a_period_that_has_grown(hub):
    await cut(hub, "day")
    request = await hub.grant("ann", MORE)
    await hub.crash()
    hub.catalog, hub.now = load_catalog(catalog("week")), hub.now + DAY
    await hub.boot()
    assert await limit(hub) == 110, "even before the first pass"
    await hub.tick()
    assert await state(hub, request) == ("approved", epoch("2100-01-11T00:00Z"))

    for per, expected in (("day", 10), ("week", 110)):
        await cut(hub, per)
        await hub.tick(DAY)
        assert await limit(hub) == expected
    await hub.tick(4 * DAY)
    assert (await limit(hub), hub.parts.grant_table.all()) == (10, [])


async def test_a_trial_catalog_cuts_it_too(hub):
    await hub.grant("ann", MORE)
    await hub.tick(DAY)
    (grant,) = hub.parts.grant_table.all()
    for per, end in (("day", None), ("week", epoch("2100-01-11T00:00Z"))):
        trial = await hub.parts.trying(load_catalog(catalog(per)))
        assert trial.quotas.counts_until(grant) == end
        assert await limit(hub, parts=trial) == (110 if end else 10)
    assert await limit(hub) == 110


async def test_a_groups_grant_ends_for_each_member_in_their_own_period(hub):
    hub.people.groups = {"ann": ["daily"], "bob": ["daily", "long"]}
    granting = hub.parts.granting
    grant = await granting.give(granting.group("daily"), MORE, 14, "admin")
    await hub.tick(DAY)

    assert [await limit(hub, user) for user in ("ann", "bob")] == [20, 1000]
    assert hub.parts.quotas.counts_until(grant, hub.people.named("ann")) is None
    assert hub.parts.quotas.counts_until(grant) == epoch("2100-02-01T00:00Z")


@pytest.mark.parametrize("as_released", [False, True])
async def test_what_is_granted_ahead_of_a_term_counts_in_it(hub, as_released):
    await cut(hub, AHEAD)
    granting = hub.parts.granting
    await granting.give(await granting.person(hub.people.named("ann"), []), MORE, 14, "admin")
    if as_released:
        await hub.database.transact(
            lambda db: db.execute(grants.update().values(wish=encode(MORE)))
        )
    await hub.crash()
    await hub.boot()
    await hub.tick(30 * DAY)
    assert await limit(hub) == 110
