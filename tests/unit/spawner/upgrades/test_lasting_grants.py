"""A missed probe or a longer period takes away nothing that was granted."""

from fractions import Fraction

import pytest

from hubslice_spawner.policy.grants import Wish
from tests.support.simulation import Simulation
from tests.unit.spawner.upgrades.test_budget_grants import DAY, MORE, TERM, catalog, cut, limit
from tests.unit.spawner.workloads.test_answering import evict

RANGED = {"templates": {"ranged": {"cpu": {"min": 1, "max": 6}, "memory": "1Gi"}}}


async def reboot(hub):
    await hub.crash()
    await hub.boot()


@pytest.mark.parametrize("rebooted", [False, True])
async def test_an_allowed_size_outlasts_the_silence_of_an_evicted_pod(tmp_path, rebooted):
    async with Simulation(RANGED, f"sqlite:///{tmp_path}/store.sqlite") as hub:
        await hub.start("ann", "ranged")
        await hub.tick()
        await hub.ask("ann", Wish(2, "ranged", cpu=Fraction(3)))
        await hub.tick()
        hub.set_node(False)
        evict(hub, "ann")
        if rebooted:
            await reboot(hub)
        await hub.tick(1)
        assert [grant.wish.cpu for grant in hub.parts.grant_table.all()] == [3]

        hub.delete("ann")
        await hub.tick(1)
        assert hub.parts.grant_table.all() == []


@pytest.mark.parametrize("rebooted", [False, True])
@pytest.mark.parametrize(("days", "per"), [(1, "week"), (60, TERM)])
async def test_expired_budget_counts_in_a_period_that_reaches_back(tmp_path, rebooted, days, per):
    async with Simulation(catalog("day"), f"sqlite:///{tmp_path}/store.sqlite") as hub:
        request = await hub.grant("ann", MORE)
        await hub.tick(days * DAY)
        if rebooted:
            await reboot(hub)
        assert (await limit(hub), hub.parts.grant_table.all()) == (10, [])

        await cut(hub, per)
        assert await limit(hub) == 110
        await hub.tick(60)
        assert [grant.id for grant in hub.parts.grant_table.all()] == [request.grant_id]

        await hub.parts.granting.revoke(request.grant_id, "admin")
        assert await limit(hub) == 10
        await reboot(hub)
        assert await limit(hub) == 10
