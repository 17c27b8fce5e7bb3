"""Restarts off a lost node and into an upgrade, with starts that end as the test says."""

import asyncio

import pytest

from hubslice_spawner.store.workloads import Restart, WorkloadKey
from hubslice_spawner.workloads.drivers import StartFailure
from tests.support.simulation import Notebooks, Simulation

CATALOG = {"templates": {"steady": {"cpu": 1, "restart": "on_node_loss"}, "large": {"cpu": 4}}}
ANN = WorkloadKey("notebook", "1:ann", "")
LATE = StartFailure("The server did not start within 300 seconds.", awaits_storage=True)
STEADY, LARGE = {"profile": "steady"}, {"profile": "large"}


class SlowStarts(Notebooks):
    """Each takes five minutes. An exception stands for a crash of the hub."""

    def __init__(self, hub):
        super().__init__(hub)
        self.asked = []

    async def start(self, key, options):
        self.asked.append(options)
        self._hub.now += 300
        if isinstance(outcome := await super().start(key, options), BaseException):
            raise outcome
        return outcome


@pytest.fixture
async def hub(tmp_path):
    hub = Simulation(CATALOG, f"sqlite:///{tmp_path}/store.sqlite")
    hub.starts = hub.drivers["notebook"] = SlowStarts(hub)
    async with hub:
        await hub.start("ann", "steady")
        await hub.tick()
        yield hub


async def lose_node(hub, *failures):
    hub.start_failures = list(failures)
    hub.set_node(ready=False)
    await hub.tick()
    hub.delete("ann")
    hub.set_node(ready=True)
    await hub.settle()


async def upgrade(hub, *failures):
    hub.start_failures = list(failures)
    old_run = hub.parts.ledger.workload(ANN).last_run
    for _ in range(2):  # twice is once
        hub.parts.restarts.begin(ANN, Restart("upgrade", hub.now, old_run, LARGE, STEADY, 1))
    await hub.settle()


@pytest.mark.parametrize(
    ("failures", "starts", "told"),
    [
        ([LATE], 2, "was started on another"),
        ([LATE, LATE], 2, "could not be started on another. The server did not start"),
        ([StartFailure("Steady: Full.")], 1, "could not be started on another. Steady: Full."),
    ],
)
async def test_only_a_start_that_waited_for_its_volume_is_repeated(hub, failures, starts, told):
    await lose_node(hub, *failures)

    assert hub.starts.asked == [STEADY] * starts
    (notice,) = await hub.told("ann")
    assert told in notice
    assert hub.sent[-1][1] == notice
    assert hub.parts.ledger.workload(ANN).running == ("hub/ann-" in hub.pods)


@pytest.mark.parametrize(("begin", "options"), [(lose_node, STEADY), (upgrade, LARGE)])
async def test_a_restart_is_finished_after_a_crash(hub, begin, options):
    await begin(hub, asyncio.CancelledError())
    await hub.crash()
    await hub.boot()
    await hub.parts.restarts.resume()
    await hub.settle()

    assert hub.starts.asked == [options, options]
    workload = hub.parts.ledger.workload(ANN)
    assert (workload.options, workload.running, workload.restart) == (options, True, None)


async def test_an_upgrade_that_fails_goes_back_and_says_so_until_the_run_ends(hub):
    await upgrade(hub, LATE)
    assert hub.starts.asked == [LARGE, STEADY]
    assert await hub.told("ann") == [
        f"Your server is back as it was. The change failed: {LATE.message}"
    ]

    await hub.stop("ann")
    assert await hub.told("ann") == []


async def test_the_old_servers_tab_is_told_why_the_restart_failed(hub):
    old_run = hub.parts.ledger.workload(ANN).last_run
    await upgrade(hub, StartFailure("Large: Full."), StartFailure("Steady: Full."))
    assert hub.parts.workload_notices.ending_of(ANN, old_run) == (
        "Your server is stopped, and you can start it again. The change failed: Large: Full.",
    )


async def test_a_later_restart_that_works_is_not_taken_for_the_one_that_failed(hub):
    await upgrade(hub, LATE)
    assert hub.parts.restarts.failure_of(ANN).code == "rolled_back"
    await upgrade(hub)
    assert (hub.parts.restarts.failure_of(ANN), await hub.told("ann")) == (None, [])
