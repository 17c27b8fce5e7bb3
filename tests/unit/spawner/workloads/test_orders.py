"""An admin's Stop and Warn act once, however often they are sent."""

import asyncio

import pytest

from hubslice_spawner.policy.errors import Refused
from tests.support.simulation import Simulation, timestamp

CATALOG = {"templates": {"small": {"cpu": 1}}}


@pytest.fixture
async def hub(tmp_path):
    async with Simulation(CATALOG, f"sqlite:///{tmp_path}/store.sqlite") as hub:
        await hub.start("ann", "small")
        await hub.tick(10)
        (hub.run,) = hub.parts.ledger.runs
        yield hub


async def test_a_stop_is_ordered_once_even_across_a_crash(hub):
    await asyncio.gather(*(hub.parts.run_actions.order_stop(hub.run, "root", "") for _ in "12"))
    await hub.settle()
    assert hub.stopped
    hub.delete("ann")
    await hub.tick(10)
    await hub.crash()
    await hub.boot()
    await hub.start("ann", "small")
    await hub.parts.run_actions.order_stop(hub.run, "root", "")
    await hub.settle()
    assert not any(run.stop_code for run in hub.parts.ledger.runs.values())
    assert [step["action"] for step in await hub.parts.journal.audit(10)] == ["stopped"]


async def test_a_stop_of_a_run_that_its_owner_ended_is_not_said_to_be_done(hub):
    await hub.stop("ann")
    with pytest.raises(Refused, match="not running any more"):
        await hub.parts.run_actions.order_stop(hub.run, "root", "")


async def test_a_stop_is_recorded_for_a_pod_that_was_evicted_from_a_lost_node(hub):
    hub.set_node(ready=False)
    hub.pods["hub/ann-"]["metadata"]["deletionTimestamp"] = timestamp(hub.now + 30)
    hub.retell("MODIFIED", "ann")
    await hub.parts.run_actions.order_stop(hub.run, "root", "")
    assert hub.parts.ledger.runs[hub.run].stop_code == "admin"


async def test_the_same_warning_is_sent_again_only_as_a_reminder(hub):
    async def warn_twice():
        await asyncio.gather(*(hub.parts.run_actions.warn(hub.run, "root", "Soon") for _ in "12"))

    await warn_twice()
    assert len(hub.sent) == 1
    await hub.tick(300)
    await warn_twice()
    assert len(hub.sent) == 2


async def test_a_stop_during_a_restart_is_not_said_to_be_done(hub):
    hub.parts.recorder.note_stop(hub.run)
    hub.pods["hub/ann-"]["metadata"]["deletionTimestamp"] = timestamp(hub.now + 30)
    hub.retell("MODIFIED", "ann")
    await hub.tick()
    with pytest.raises(Refused, match="stopped or restarted already"):
        await hub.parts.run_actions.order_stop(hub.run, "root", "")
