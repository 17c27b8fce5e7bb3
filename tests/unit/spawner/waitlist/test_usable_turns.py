"""A turn waits for its owner's consent, their team, and a node that reaches their volumes."""

import pytest

from hubslice_spawner.cluster.objects import NodeTerm, Requirement
from hubslice_spawner.policy.errors import Refused
from hubslice_spawner.workloads.drivers import Phase
from tests.support.campus import Campus
from tests.support.switching import CATALOG, LARGE, SMALL, Switching
from tests.unit.spawner.waitlist.test_taking_a_turn import click, mount_a_volume_of_the_near_pool


@pytest.fixture
async def hub(tmp_path):
    async with Switching(tmp_path) as hub:
        await hub.start("zed", "new")
        yield hub


async def offer_ann(hub):
    await hub.start("ann", "old")
    await hub.join("ann", "new")
    hub.delete("zed")
    await hub.tick()


async def test_a_home_on_no_volume_is_lost_only_with_consent(hub):
    await offer_ann(hub)
    with pytest.raises(Refused, match="home directory is on no volume"):
        await hub.parts.waitlist_actions.start(hub.people.named("ann"), replace=True)
    await hub.settle()
    assert (hub.template_of("ann"), hub.holders()) == ("old", ["ann"])


async def test_a_repeated_start_does_nothing_while_its_run_goes_on(hub):
    await offer_ann(hub)
    await click(hub)
    await hub.settle()
    await hub.reboot()
    await hub.tick()
    await hub.parts.waitlist_actions.start(hub.people.named("ann"), replace=True)
    assert (hub.starts.asked, hub.holders()) == ([{"profile": "new"}], [])
    hub.delete("ann")
    with pytest.raises(Refused, match="No place is held"):
        await click(hub)


async def test_an_automatic_start_waits_for_the_choice_of_a_team(hub):
    await hub.join("ann", "new", auto_start=True)
    hub.people.groups["ann"] = ["red", "blue"]
    hub.delete("zed")
    await hub.tick(6)
    await hub.settle()
    assert (hub.starts.asked, hub.holders()) == ([], ["ann"])
    await hub.parts.waitlist_actions.choose_team(hub.people.named("ann"), "blue")
    await hub.tick()
    await hub.settle()
    assert hub.starts.asked == [{"profile": "new", "team": "blue"}]


async def test_someone_whose_volume_no_node_reaches_keeps_their_place(hub):
    await offer_ann(hub)
    await hub.join("bob", "new")
    mount_a_volume_of_the_near_pool(hub)
    await hub.tick()
    await hub.tick(6)
    assert hub.holders() == ["bob"]
    await hub.tick(601)
    (obstacle,) = hub.parts.waitlist.barred.values()
    assert "can reach your storage" in obstacle.reason


async def test_a_first_start_that_cannot_mount_its_volume_costs_no_place(hub):
    await hub.join("ann", "new")
    hub.delete("zed")
    await hub.tick()
    hub.starts.phase = Phase.STARTING
    await hub.start("ann", "new")
    mount_a_volume_of_the_near_pool(hub)
    await hub.tick(601)
    hub.delete("ann")
    await hub.tick()
    await hub.tick(601)
    assert (hub.holders(), len(hub.parts.waitlist.entries)) == ([], 1)


@pytest.mark.parametrize("stopped", [False, True])
async def test_only_a_place_in_the_zone_of_their_volume_is_offered(tmp_path, stopped):
    async def volume_terms(namespace, claim):
        return hub.volume_terms

    nodes = {"near-1": {SMALL: 1}, "far-1": {LARGE: 1}, "far-2": {LARGE: 1}}
    hub = Campus(CATALOG, f"sqlite:///{tmp_path}/store.sqlite", nodes)
    calls = hub.pod_calls() | {"volume_terms": volume_terms}
    hub.pod_calls = lambda: calls
    async with hub:
        for user, template in [("ann", "old"), ("yan", "new"), ("zed", "new")]:
            await hub.start(user, template)
        mount_a_volume_of_the_near_pool(hub)
        zone = Requirement("metadata.name", "In", (hub.pods["hub/yan-"]["spec"]["nodeName"],))
        hub.volume_terms = (NodeTerm((), (zone,)),)
        for user in ("ann", "bob"):
            await hub.join(user, "new")
        await hub.tick()
        assert list(hub.parts.waitlist.positions().values()) == [1, 2]
        if stopped:
            hub.delete("ann")
            await hub.crash()
            await hub.boot()

        hub.delete("zed")
        await hub.tick()
        assert hub.holders() == ["bob"]
        await hub.start("bob", "new")
        hub.delete("yan")
        await hub.tick()
        assert hub.holders() == ["ann"]
