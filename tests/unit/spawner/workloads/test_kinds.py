"""The core serves any kind of workload, and charges every pod. This kind has several pods."""

import copy

import pytest

from hubslice_spawner.policy.stamp import ANNOTATION
from hubslice_spawner.store.workloads import WorkloadKey
from tests.support.simulation import HOUR, Simulation
from tests.support.stand_ins import Driver

CATALOG = {
    "templates": {"timed": {"cpu": 2, "max_hours": 2}},
    "quotas": {"default": {"cpu": 8, "cpu_hours": 100, "per": "day"}},
}
TRAIN = WorkloadKey("job", "1:ann", "train")


class Jobs(Driver):
    """Like a Kubernetes controller, it makes pods from one template, under names of its own."""

    replaces_pods = True

    def __init__(self, hub):
        self._hub, self._made, self.has_let_go = hub, 0, False

    async def submit(self, pods):
        parts, (candidate, self._spec) = self._hub.parts, self._hub.candidate("timed")
        payers, key = await self._hub.payers("ann"), "hub/train-0"
        self._stamp = parts.admission.admit(payers, candidate._replace(kind="job"), key).stamp
        await parts.recorder.announce(self._stamp, key, "ann", "train", {"a": "b"}, pods=pods)
        for _ in range(pods):
            self.add_pod()
        await self._hub.tick()

    def add_pod(self):
        name = f"train-{self._made}"
        self._made += 1
        self._hub.add(self._hub.running_pod(name, "ann", "train", self._stamp, self._spec))

    async def stop(self, key):
        for pod_key in [each for each in self._hub.pods if each.startswith("hub/train")]:
            self._hub.remove(pod_key)

    def unclaimed(self, runs):
        return list(runs) if self.has_let_go else []

    def instance_in(self, pod):
        return None if self.has_let_go else super().instance_in(pod)


@pytest.fixture
async def hub(database_url):
    hub = Simulation(CATALOG, database_url)
    hub.jobs = hub.drivers["job"] = Jobs(hub)
    # As on a real hub, the notebooks' driver knows of nothing but its own servers.
    hub.drivers["notebook"].unclaimed = lambda runs: list(runs)
    async with hub:
        yield hub


async def spent(hub):
    return [await hub.used("ann", "user", resource) for resource in ("cpu", "cpu_hours")]


@pytest.mark.parametrize("crashes", [False, True])
async def test_each_pod_of_a_workload_is_a_run_that_is_charged(hub, crashes):
    await hub.jobs.submit(pods=3)
    if crashes:
        await hub.crash()
        hub.pods = dict(reversed(hub.pods.items()))
        await hub.boot()
    await hub.tick(HOUR)
    assert await spent(hub) == [6, 6]

    await hub.jobs.stop(TRAIN)
    await hub.tick()
    rows = await hub.rows()
    assert [(row["kind"], row["ended_at"] - row["started_at"]) for row in rows] == [
        ("job", HOUR)
    ] * 3
    assert len({row["run"] for row in rows}) == 3


async def test_a_retry_is_a_new_run_and_the_workload_outlasts_the_old(hub):
    await hub.jobs.submit(pods=1)
    await hub.tick(600)
    hub.remove("hub/train-0")
    await hub.tick()
    await hub.crash()
    await hub.boot()
    workload = hub.parts.ledger.workload(TRAIN)
    assert (workload.running, workload.template, workload.options) == (True, "timed", {"a": "b"})

    await hub.tick(1200)
    hub.jobs.add_pod()
    await hub.tick()
    await hub.tick(1200)
    assert await spent(hub) == [2, 1], "nothing is charged between the two"


async def test_its_pods_are_no_orphans_until_its_own_driver_lets_go(hub):
    await hub.jobs.submit(pods=2)
    await hub.parts.orphan_cleaner.reconcile()
    assert (hub.parts.orphan_cleaner.orphans(), len(hub.pods)) == ([], 2)

    hub.jobs.has_let_go = True
    assert len(hub.parts.orphan_cleaner.orphans()) == 2
    await hub.parts.orphan_cleaner.reconcile()
    assert "hub/train-0" not in hub.pods


async def test_a_pod_of_an_unknown_kind_is_charged_and_never_deleted_as_an_orphan(hub):
    await hub.jobs.submit(pods=1)
    await hub.crash()
    del hub.drivers["job"]
    await hub.boot()
    await hub.tick(HOUR)
    await hub.parts.orphan_cleaner.reconcile()
    assert (list(hub.pods), await spent(hub)) == (["hub/train-0"], [2, 2])


async def test_it_is_warned_and_stopped_as_a_server_is(hub):
    await hub.jobs.submit(pods=1)
    await hub.tick(2 * HOUR - 300)
    assert (await hub.told("ann"))[0].startswith("Your job train will stop in 5 minutes")
    await hub.tick(300)
    await hub.tick()

    assert (hub.pods, hub.parts.ledger.workload(TRAIN).running) == ({}, False)
    (stop,) = await hub.parts.journal.interventions(9)
    assert (stop["workload_kind"], stop["cause"]) == ("job", "max_hours")
    assert await hub.told("ann") == [
        "4 Jan, 11:00 UTC: Your job train was stopped because its time limit is reached."
    ]


@pytest.mark.parametrize("first_to_go", ["hub/ann-", "hub/copy"])
async def test_a_copy_of_a_servers_pod_is_charged_apart(hub, first_to_go):
    await hub.start("ann", "timed")
    twin = copy.deepcopy(hub.pods["hub/ann-"])
    twin["metadata"] |= {"name": "copy", "uid": "uid-copy"}
    assert ANNOTATION in twin["metadata"]["annotations"]
    hub.add(twin)
    await hub.tick()
    await hub.tick(HOUR // 2)
    hub.remove(first_to_go)
    await hub.tick()
    await hub.crash()
    await hub.boot()
    await hub.tick(HOUR // 2)

    assert await spent(hub) == [2, 3]
    is_told = bool(await hub.told("ann"))
    assert is_told == (first_to_go == "hub/ann-"), "the copy's end is not the server's"


async def test_a_copys_time_limit_is_not_told_as_the_servers(hub):
    await hub.start("ann", "timed")
    twin = copy.deepcopy(hub.pods["hub/ann-"])
    twin["metadata"] |= {"name": "copy", "uid": "uid-copy"}
    hub.add(twin)
    await hub.tick()
    await hub.parts.ledger.amend(hub.parts.pods.by_key["hub/ann-"].stamp.run, extended_hours=2)
    await hub.tick(2 * HOUR - 300)
    assert (await hub.told("ann"), hub.sent) == ([], [])
    await hub.tick(300)
    assert list(hub.pods) == ["hub/ann-"]
