"""An admin's grant or revocation that is sent twice, and what the audit log says of each step."""

import asyncio
from fractions import Fraction

import pytest

from hubslice_spawner.policy.errors import Refused
from hubslice_spawner.policy.grants import Wish
from tests.support.simulation import Simulation

CATALOG = {
    "templates": {"small": {"cpu": 1}, "train": {"cpu": 1, "on_request": True}},
    "quotas": {"default": {"cpu_hours": 10, "per": "week"}},
}
TRAIN, MORE = Wish(2, "train"), Wish(8, budget="cpu_hours", scope="user", amount=Fraction(5))


@pytest.fixture
async def hub(database_url):
    async with Simulation(CATALOG, database_url) as hub:
        yield hub


async def give(hub, wish, days=14):
    ann = await hub.parts.granting.person(hub.people.named("ann"), ["train"])
    return (await hub.parts.granting.give(ann, wish, days, "admin")).id


@pytest.mark.parametrize("wish", [TRAIN, MORE])
async def test_twice_is_once_also_across_a_crash(hub, wish):
    first, again = await asyncio.gather(give(hub, wish), give(hub, wish))
    await hub.crash()
    await hub.tick(60)
    await hub.boot()
    assert await give(hub, wish) == first == again

    await asyncio.gather(*(hub.parts.granting.revoke(first, "admin") for _ in "12"))
    await hub.crash()
    await hub.boot()
    await hub.parts.granting.revoke(first, "admin")
    assert [step["action"] for step in await hub.parts.journal.audit(9)] == ["revoked", "granted"]
    with pytest.raises(Refused, match="no such grant"):
        await hub.parts.granting.revoke(first + 1, "admin")


async def test_a_second_grant_that_is_meant_is_given(hub):
    numbers = [(await hub.grant("ann", TRAIN)).grant_id]
    await hub.parts.granting.revoke(numbers[0], "admin")
    numbers += [await give(hub, TRAIN), await give(hub, TRAIN, days=20), await give(hub, MORE)]
    await hub.start("ann", "train")
    await hub.tick()
    numbers.append(await give(hub, TRAIN))
    await hub.tick(300)
    numbers.append(await give(hub, MORE))
    assert len(set(numbers)) == 6


async def test_each_step_on_a_grant_says_what_was_granted(hub):
    request = await hub.grant("ann", TRAIN)
    await hub.start("ann", "train")
    await hub.tick()
    await hub.parts.granting.revoke(request.grant_id, "admin")
    details = {step["action"]: step["detail"] for step in await hub.parts.journal.audit(9)}
    for action in ("approved", "granted", "first_used", "revoked"):
        assert details[action] == "train for 2 hours"


async def test_each_step_of_a_restart_says_what_it_is_for(hub):
    await hub.start("ann", "small")
    await hub.tick()
    request = await hub.grant("ann", TRAIN)
    plan = await hub.parts.upgrade_restarts.plan(hub.asker("ann"), request)
    await hub.parts.restarts.begin(plan.workload, plan.restart)
    details = {step["action"]: step["detail"] for step in await hub.parts.journal.audit(9)}
    assert details["restart_began"] == details["restarted"] == "train for 2 hours"
