"""A grant ends also for a server that is not ready, which no kubelet may resize."""

from fractions import Fraction

import pytest

from hubslice_spawner.policy.grants import Wish
from tests.support.simulation import Simulation

CATALOG = {"templates": {"small": {"cpu": 1}, "special": {"cpu": 1, "on_request": True}}}


def cores(count):
    return Wish(1, "small", cpu=Fraction(count))


@pytest.fixture
async def hub(tmp_path):
    async with Simulation(CATALOG, f"sqlite:///{tmp_path}/store.sqlite") as hub:
        yield hub


async def pass_minutes(hub, minutes):
    for _ in range(minutes):
        for seconds in (0, 0, 60):
            await hub.tick(seconds)


def set_ready(hub, ready):
    hub.pods["hub/ann-"]["status"]["conditions"][1]["status"] = str(ready)
    hub.retell("MODIFIED", "ann")


async def grow(hub):
    await hub.start("ann", "small")
    await hub.tick()
    await hub.grant("ann", cores(8))
    await pass_minutes(hub, 1)


@pytest.mark.parametrize("answers", [True, False])
@pytest.mark.parametrize(("renewal", "hours"), [(None, 1), (8, 2), (12, 1)])
async def test_a_shrink_that_comes_due_ends_in_a_stop(hub, answers, renewal, hours):
    await grow(hub)
    set_ready(hub, False)
    hub.parts.pods.answering.update(hub.parts.ledger.runs if answers else ())
    if renewal:
        await hub.grant("ann", Wish(1.001, "small", cpu=Fraction(renewal)))
    await pass_minutes(hub, 60 * hours - 1)
    assert hub.stopped == []
    assert any("in case it must stop" in words for _, words in hub.sent)

    await pass_minutes(hub, 4)
    assert (dict(hub.stopped).keys(), hub.resizes) == ({"ann"}, ["8000m"])


async def test_a_server_that_is_soon_ready_again_shrinks(hub):
    await grow(hub)
    await pass_minutes(hub, 58)
    set_ready(hub, False)
    await pass_minutes(hub, 2)
    set_ready(hub, True)
    await pass_minutes(hub, 5)

    assert (hub.stopped, hub.resizes) == ([], ["8000m", "1000m"])


async def test_the_renewal_of_a_template_is_used_up(hub):
    await hub.grant("ann", Wish(1, "special"))
    await hub.start("ann", "special")
    await pass_minutes(hub, 2)
    await hub.grant("ann", Wish(0.5, "special"))
    set_ready(hub, False)
    await pass_minutes(hub, 87)
    assert hub.stopped == []
    await pass_minutes(hub, 2)
    assert dict(hub.stopped).keys() == {"ann"}
