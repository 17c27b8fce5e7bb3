"""What Pools calls free and promised, while a pool is closed or someone waits."""

import pytest

from hubslice_spawner.web.console.pools import PoolsQuery, list_pools
from hubslice_spawner.web.console.viewer import Viewer
from tests.support.campus import Campus
from tests.support.simulation import HOUR

CATALOG = {
    "time_zone": "UTC",
    "pools": {"gpu": {"labels": {"pool": "gpu"}, "gpu": {"model": "T4"}, "hours": "08:00-12:00"}},
    "templates": {
        "one": {"pool": "gpu", "cpu": 1, "gpu": 1},
        "two": {"pool": "gpu", "cpu": 1, "gpu": 2, "display_name": "Double deck"},
    },
}


@pytest.fixture
async def campus():
    async with Campus(CATALOG, "sqlite://", {"gpu-1": {"nvidia.com/gpu": 3}}) as campus:
        yield campus


async def pools(campus, **query):
    return await list_pools(Viewer(campus.parts, None, None), PoolsQuery(**query))


async def test_nothing_is_free_outside_a_pools_hours(campus):
    for closed, free, hours in [
        (False, 3, "Closes at 12:00"),
        (True, 0, "Opens tomorrow at 08:00"),
    ]:
        found = await pools(campus)
        assert found.pools[0].hours == hours
        for each in (*found.pools, *found.nodes):
            assert (each.closed, each.gpus[0].free) == (closed, free)
        await campus.tick(4 * HOUR)


@pytest.mark.parametrize("running", [["two"], ["two", "one"]])
async def test_one_who_waits_is_promised_no_more_than_is_left(campus, running):
    for user, template in zip(("ann", "bob"), running, strict=False):
        await campus.start(user, template)
    await campus.join("cy", "two")
    await campus.tick()
    (node,) = (await pools(campus, search="double")).nodes
    assert (node.gpus[0].held + node.gpus[0].promised, node.gpus[0].free) == (3, 0)
    assert [holder.devices["nvidia.com/gpu"] for holder in node.holders] == [2, 1]
