"""A size within the template's range and the owner's quota has no end."""

from fractions import Fraction

import pytest
from msgspec.structs import replace

from hubslice_spawner.policy.grants import Grant, Wish
from hubslice_spawner.store.workloads import Restart, WorkloadKey
from hubslice_spawner.web.request_models import grant_model, request_model
from tests.support.simulation import HOUR, Simulation

DAY = 24 * HOUR
CATALOG = {
    "templates": {"ranged": {"cpu": {"min": 1, "max": 6}, "memory": "1Gi"}},
    "quotas": {"default": {"cpu": 4}},
}


def cores(count, hours=2):
    return Wish(hours, "ranged", cpu=Fraction(count))


@pytest.fixture
async def hub(tmp_path):
    async with Simulation(CATALOG, f"sqlite:///{tmp_path}/store.sqlite") as hub:
        await hub.start("ann", "ranged")
        await settle(hub)
        yield hub


async def settle(hub, *steps):
    for seconds in steps or [0]:
        await hub.tick(seconds)
        for _ in range(3):
            await hub.tick()


def has(hub):
    return hub.parts.pods.by_key["hub/ann-"].actual_size.cpu // 1000


async def test_it_outlasts_its_hours_and_nothing_shows_an_end(hub):
    request = await hub.ask("ann", cores(3))
    await settle(hub, 0, 2 * HOUR, 300)
    await hub.crash()
    await hub.boot()
    await settle(hub, 30 * DAY, 300)

    (run,) = hub.parts.ledger.runs.values()
    assert (has(hub), hub.stopped, hub.sent) == (3, [], [])
    assert await hub.parts.stop_planner.coming(run) == []
    shown = request_model(request, hub.parts, "/hub/")
    assert (shown.summary, shown.hours, shown.expires) == ("3 cores", None, None)
    assert (shown.status, shown.progress.state) == ("approved", "applied")
    assert [grant_model(it, hub.parts).expires for it in hub.parts.grant_table.all()] == [None]
    assert (await hub.ask("ann", cores(3, hours=5))).id == request.id


async def test_naming_the_memory_that_it_has_needs_no_approval(hub):
    assert (await hub.ask("ann", replace(cores(3), memory=2**30))).status == "approved"


@pytest.mark.parametrize("answer", [None, "Deferred"], ids=["applied", "not applied"])
@pytest.mark.parametrize("hub_is_away", [False, True])
async def test_the_next_start_has_the_size_that_was_picked(hub, answer, hub_is_away):
    hub.resize_answer = answer
    await hub.ask("ann", cores(3))
    await settle(hub)
    hub.resize_answer = None
    if hub_is_away:
        await hub.crash()
    hub.delete("ann")
    if hub_is_away:
        await hub.boot()
        await hub.tick()
    await hub.start("ann", "ranged")
    await settle(hub, 0, 60)

    assert (has(hub), hub.parts.grant_table.all()) == (1, [])
    assert not any("go back" in words for _, words in hub.sent)


async def test_it_outlasts_a_restart_into_an_upgrade(hub):
    await hub.ask("ann", cores(3))
    await settle(hub)
    (run,) = hub.parts.ledger.runs
    restart = Restart("upgrade", hub.now, run, {"profile": "ranged"})
    hub.parts.restarts.begin(WorkloadKey("notebook", "1:ann", ""), restart)
    await hub.settle()
    await settle(hub)

    assert run not in hub.parts.ledger.runs
    assert has(hub) == 3


@pytest.mark.parametrize("order", [(3, 8), (8, 3)])
async def test_an_approved_size_goes_back_to_it_and_frees_no_quota_meanwhile(hub, order):
    requests = {}
    for count in order:
        requests[count] = await hub.grant("ann", cores(count))
        await settle(hub)
    assert (has(hub), requests[3].decided_by) == (8, None)
    assert not (await hub.start("ann", "ranged", "second")).refused
    assert (await hub.start("ann", "ranged", "third")).refused

    await settle(hub, 2 * HOUR - 300)
    assert "will go back to 3 cores" in hub.sent[-1][1]
    await settle(hub, 300, DAY, 300)
    assert (has(hub), await hub.used("ann", "user", "cpu"), hub.stopped) == (3, 4, [])


async def test_it_lapses_if_the_quota_was_taken_while_it_was_being_filed(hub):
    await hub.grant("ann", cores(8))
    await settle(hub)
    for server in "xyz":
        await hub.start("ann", "ranged", server)
    allowed = Grant(0, "account:1:ann", replace(cores(3), within_quota=True), hub.now + DAY)
    await hub.parts.grant_table.give(allowed, "ann", "")
    await settle(hub, 0, 2 * HOUR - 300, 300)

    assert (has(hub), await hub.used("ann", "user", "cpu")) == (1, 4)


async def test_an_admin_can_still_revoke_it(hub):
    request = await hub.ask("ann", cores(3))
    await settle(hub, 0, HOUR)
    await hub.parts.granting.revoke(request.grant_id, "admin")
    await settle(hub, 0, 299)
    assert has(hub) == 3
    await settle(hub, 1)
    assert has(hub) == 1
