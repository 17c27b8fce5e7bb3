"""Taking a turn costs neither a running server nor the held place, unless it works."""

import asyncio

import pytest
from jupyterhub.utils import maybe_future

from hubslice_spawner.cluster.objects import NodeTerm, Requirement
from hubslice_spawner.policy.errors import Refused
from hubslice_spawner.workloads.drivers import Phase, StartFailure
from tests.support.switching import CATALOG, Switching


@pytest.fixture
async def hub(tmp_path):
    """Ann runs `old`, and `new` is held for her. Others wait for each."""
    async with Switching(tmp_path) as hub:
        await hub.start("ann", "old")
        await hub.start("zed", "new")
        for user, template in [("ann", "new"), ("bob", "new"), ("cy", "old")]:
            await hub.join(user, template)
        hub.delete("zed")
        await hub.tick()
        yield hub


def click(hub):
    return hub.parts.waitlist_actions.start(hub.people.named("ann"), replace=True, lose_home=True)


def join_two_teams(hub):
    hub.people.groups["ann"] = ["red", "blue"]


def mount_a_volume_of_the_near_pool(hub):
    spec = hub.pods["hub/ann-"]["spec"]
    spec["volumes"] = [{"name": "home", "persistentVolumeClaim": {"claimName": "ann"}}]
    spec["containers"][0]["volumeMounts"] = [{"name": "home", "mountPath": "/home/jovyan"}]
    hub.retell("MODIFIED", "ann")
    hub.volume_terms = (NodeTerm((Requirement("pool", "In", ("near",)),)),)


async def close_the_pool(hub):
    await hub.edit(pools={"far": CATALOG["pools"]["far"] | {"hours": "10:00-12:00"}})


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (join_two_teams, "Choose the one that pays: red, blue"),
        (lambda hub: hub.edit(templates={"new": None}), "There is no template 'new'"),
        (lambda hub: hub.edit(quotas={"default": {"cpu": 1}}), "Over your quota"),
        (close_the_pool, "Opens at 10:00"),
        (mount_a_volume_of_the_near_pool, "No node that can reach your storage"),
        (lambda hub: setattr(hub.starts, "phase", Phase.STARTING), "starting"),
    ],
)
async def test_a_start_that_would_be_refused_stops_nothing(hub, change, why):
    run = hub.run_of("ann")
    await maybe_future(change(hub))
    with pytest.raises(Refused, match=why):
        await click(hub)
    assert hub.holders() == ["ann"]
    await hub.settle()
    assert (hub.run_of("ann"), hub.starts.asked) == (run, [])


async def test_someone_in_two_teams_keeps_the_hold_and_chooses(hub):
    join_two_teams(hub)
    await hub.start("ann", "plain", server="other")  # which leaves red too little
    await hub.tick(5)
    assert hub.holders() == ["ann"]
    assert any("Choose the one that pays" in message for message in await hub.told("ann"))
    actions, ann = hub.parts.waitlist_actions, hub.people.named("ann")
    with pytest.raises(Refused, match="not in team 'green'"):
        await actions.choose_team(ann, "green")

    await actions.choose_team(ann, "blue")
    await click(hub)
    await hub.settle()
    assert hub.starts.asked == [{"profile": "new", "team": "blue"}]
    assert (hub.template_of("ann"), await hub.told("ann")) == ("new", [])


async def test_two_clicks_are_one(hub):
    await asyncio.gather(click(hub), click(hub))
    await hub.settle()
    assert (hub.starts.asked, hub.holders()) == ([{"profile": "new"}], ["cy"])


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize(
    ("failures", "template", "holders"),
    [([], "new", ["cy"]), ([StartFailure("No image.")], "old", ["ann"])],
)
async def test_the_owner_ends_up_with_a_server(hub, killed, failures, template, holders):
    hub.starts.go.clear()
    await click(hub)
    await hub.starts.waiting.wait()
    if killed:
        await hub.reboot()
    await hub.parts.waitlist_controller.reconcile()
    assert (hub.template_of("ann"), hub.holders()) == (None, ["ann"])

    hub.start_failures = list(failures)
    await hub.resume()
    assert (hub.template_of("ann"), hub.holders()) == (template, holders)


@pytest.mark.parametrize("phase", [Phase.STARTING, Phase.STOPPING, Phase.UNREACHABLE])
async def test_a_ready_pod_whose_jupyter_never_answers_costs_no_place(hub, phase):
    hub.delete("ann")
    hub.starts.phase = phase
    await hub.start("ann", "new")
    await hub.tick()
    hub.delete("ann")
    await hub.tick()
    assert hub.holders() == ["ann", "cy"]
