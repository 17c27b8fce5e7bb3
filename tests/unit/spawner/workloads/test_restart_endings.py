"""Owners are told how a restart or a run will end, or has."""

import pytest

from hubslice_spawner.policy.errors import Refused
from hubslice_spawner.policy.grants import Wish
from tests.support.simulation import HOUR
from tests.support.switching import ANN, CATALOG, Switching


@pytest.fixture
async def hub(tmp_path):
    async with Switching(tmp_path) as hub:
        await hub.start("ann", "old")
        await hub.tick()
        yield hub


async def test_a_plan_has_the_new_stop_and_is_refused_if_that_is_near(hub):
    await hub.edit(templates={"new": CATALOG["templates"]["new"] | {"max_hours": 2}})
    request, restarts = await hub.grant("ann", Wish(2, "new")), hub.parts.upgrade_restarts
    assert (await restarts.plan(hub.asker("ann"), request)).lasts == "2 hours"
    await hub.edit(quotas={"default": {"gpu_hours": 0.03, "per": "week"}})
    with pytest.raises(Refused, match="would stop after 4 minutes, because your budget"):
        await restarts.plan(hub.asker("ann"), request)


async def test_a_dropped_restart_is_told(hub):
    request = await hub.grant("ann", Wish(2, "new"))
    plan = await hub.parts.upgrade_restarts.plan(hub.asker("ann"), request)
    hub.starts.go.clear()
    hub.parts.restarts.begin(ANN, plan.restart)
    await hub.starts.waiting.wait()
    await hub.reboot()
    hub.now += 2 * HOUR
    await hub.resume()
    assert any("restart was interrupted for over an hour" in it for it in await hub.told("ann"))


async def test_a_term_that_lies_ahead_is_not_called_spent(hub):
    ahead = {"start": "2100-02-01", "end": "2100-03-01"}
    await hub.edit(quotas={"default": {"gpu_hours": 500, "per": ahead}})
    await hub.tick(30)
    assert any("for the term has not begun" in it for it in await hub.told("ann"))
