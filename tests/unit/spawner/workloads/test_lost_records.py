"""Servers keep their terms when a database is restored or reset under them."""

import asyncio
from fractions import Fraction

import pytest

from hubslice_spawner.policy.grants import Wish
from hubslice_spawner.store.database import Database
from hubslice_spawner.workloads import lost_nodes
from hubslice_spawner.workloads.drivers import Drivers
from tests.support.faults.twins import _copy
from tests.support.simulation import HOUR, Notebooks, Simulation
from tests.unit.spawner.workloads.test_answering import evict

CATALOG = {
    "templates": {
        "small": {"cpu": 1, "memory": "1Gi"},
        "ranged": {"cpu": {"min": 1, "max": 8}},
        "train": {"cpu": 2, "on_request": True},
        "brief": {"cpu": 1, "max_hours": 1},
    },
    "quotas": {"default": {"cpu": 4}},
}


class Forgetful(Notebooks):
    has_forgotten, questions = False, 0

    def instance_in(self, pod):
        return None if self.has_forgotten else super().instance_in(pod)

    def owns(self, key, pod_key):
        return not self.has_forgotten and super().owns(key, pod_key)

    async def answers_in(self, pod, seconds):
        self.questions += 1
        return True


@pytest.fixture
async def hub(tmp_path):
    simulation = Simulation(CATALOG, f"sqlite:///{tmp_path}/live")
    simulation.drivers = Drivers(notebook=Forgetful(simulation))
    async with simulation:
        yield simulation


async def wait(hub, *steps):
    for seconds in (0, *steps):
        await hub.tick(seconds)
        for _ in range(3):
            await hub.tick()


async def restore(hub, directory):
    await hub.crash()
    _copy(directory / "backup", directory / "live")
    await hub.boot()


@pytest.mark.parametrize(("granted_next", "hours"), [(None, 48), ("bo", 48), ("ann", 50)])
async def test_a_lost_grant_ends_when_it_would_have(hub, tmp_path, granted_next, hours):
    _copy(tmp_path / "live", tmp_path / "backup")
    await hub.grant("ann", Wish(48, "train"))
    await hub.start("ann", "train")
    ends = hub.now + hours * HOUR
    await wait(hub, 600)
    await restore(hub, tmp_path)
    if granted_next:  # with the same id
        await hub.grant(granted_next, Wish(2, "train"))

    await wait(hub, 300, 48 * HOUR - 1200, 300)
    if hub.now < ends:
        await wait(hub, ends - 300 - hub.now, 300)
    assert hub.stopped[0] == ("ann", ends)


@pytest.mark.parametrize("run_is_in_backup", [False, True])
@pytest.mark.parametrize(
    ("template", "cores", "keeps"),
    [("small", 16, 1), ("small", 3, 1), ("ranged", 6, 1), ("ranged", 3, 3)],
)
async def test_a_size_that_its_owner_could_not_pick_shrinks(
    hub, tmp_path, run_is_in_backup, template, cores, keeps
):
    _copy(tmp_path / "live", tmp_path / "backup")
    await hub.start("ann", template)
    await wait(hub)
    if run_is_in_backup:
        _copy(tmp_path / "live", tmp_path / "backup")
    await hub.grant("ann", Wish(2, template, cpu=Fraction(cores)))
    await wait(hub, 600)
    await restore(hub, tmp_path)

    await wait(hub, 240)
    assert await hub.used("ann", "user", "cpu") == cores
    assert any("go back to 1 core" in it for it in await hub.told("ann")) == (keeps != cores)
    await wait(hub, 60)
    assert (await hub.used("ann", "user", "cpu"), hub.stopped) == (keeps, [])


async def test_after_a_reset_a_pod_counts_for_its_name_and_keeps_its_time_limit(
    hub, tmp_path, monkeypatch
):
    ends = hub.now + HOUR
    for user, address in [("ann", "hub:8081"), ("bo", "other-hub:8081")]:
        await hub.start(user, "brief")
        url = {"name": "JUPYTERHUB_API_URL", "value": f"http://{address}/hub/api"}
        hub.pods[f"hub/{user}-"]["spec"]["containers"][0]["env"] = [url]
    await wait(hub, 600)
    await hub.crash()
    await hub.database.close()
    hub.database = Database(f"sqlite:///{tmp_path}/new", {})
    hub.drivers["notebook"].has_forgotten = True
    hub.people.deletions.update(["ann", "bo"])
    with monkeypatch.context() as patch:
        patch.setattr(hub.people, "named", lambda name: None)
        patch.setattr(hub.people, "with_account", lambda account: None)
        await hub.boot()
        hub.parts.ledger.created_at = hub.now  # it goes by the real clock
        assert [pod.key for pod in hub.parts.orphan_cleaner.orphans()] == ["hub/ann-"]

    await hub.parts.orphan_cleaner.reconcile()
    assert [await hub.used(user, "user", "cpu") for user in ("ann", "bo")] == [1, 0]
    await wait(hub, ends - 300 - hub.now, 299)
    assert "hub/ann-" in hub.pods
    await wait(hub, 1)
    assert list(hub.pods) == ["hub/bo-"]
    (row,) = await hub.rows()
    assert (row["account"], row["ended_at"] - row["started_at"]) == ("2:ann", HOUR - 600)


@pytest.mark.parametrize("evicted", [False, True])
async def test_a_forgotten_pod_that_answers_from_a_lost_node_is_held_to_its_terms(
    hub, monkeypatch, evicted
):
    monkeypatch.setattr(lost_nodes, "_LOOK_SECONDS", 0.01)
    monkeypatch.setattr(hub.parts.lost_node_controller, "_timeout", 0)
    driver = hub.drivers["notebook"]
    await hub.start("ann", "brief")
    await wait(hub, 600)
    driver.has_forgotten = True
    hub.set_node(False)
    if evicted:
        evict(hub, "ann")
    await hub.parts.lost_node_controller.reconcile()
    async with asyncio.timeout(10):
        while driver.questions < 2:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    await wait(hub, HOUR - 900, 299)
    assert hub.pods
    await wait(hub, 1)
    assert not hub.pods
    assert sum(row["ended_at"] - row["started_at"] for row in await hub.rows()) == HOUR
