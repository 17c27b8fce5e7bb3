"""Each meter says which entry of the catalog sets it."""

from fractions import Fraction

import pytest

from hubslice_spawner.policy.grants import Wish
from hubslice_spawner.web.sizes import as_a_lead_sees, meter
from tests.support.simulation import Simulation

CATALOG = {
    "quotas": {
        "default": {"cpu": 8, "servers": 1, "gpu_hours": 5, "per": "week"},
        "groups": {"Staff": {"cpu": 32}, "course": {"cpu": 16, "memory": "8Gi"}},
        "users": {"Ann": {"servers": 2}},
    },
    "teams": {"course": {"cpu": 100}},
}


@pytest.fixture
async def hub():
    async with Simulation(CATALOG, "sqlite://") as hub:
        hub.people.groups["ann"] = ["staff", "course"]
        yield hub


def entries(hub, limits):
    return {(it.team, it.resource): meter(it, hub.now, hub.catalog).set_by for it in limits}


async def test_each_limit_names_its_entry(hub):
    await hub.grant("ann", Wish(1, budget="gpu_hours", scope="user", amount=Fraction(5)))
    assert entries(hub, hub.parts.quotas.status(await hub.payers("ann")).limits) == {
        (None, "cpu"): "Set for group Staff",
        (None, "memory"): "Set for group course",
        (None, "gpus"): None,
        (None, "servers"): "Set for ann",
        (None, "gpu_hours"): "Set by default, and raised by a grant",
        ("course", "cpu"): None,
    }


async def test_a_lead_does_not_learn_of_a_members_other_groups(hub):
    limits = hub.parts.quotas.status(await hub.payers("ann")).limits
    seen = entries(hub, as_a_lead_sees(limits, ["Course"]))
    assert seen[None, "cpu"] == "Set for another group"
    assert seen[None, "memory"] == "Set for group course"
