"""A server that answers from a lost node is charged, and its limits hold."""

import asyncio
from types import SimpleNamespace

import pytest

from hubslice_spawner.workloads import lost_nodes
from hubslice_spawner.workloads.drivers import Drivers, Phase
from tests.support.simulation import HOUR, Notebooks, Simulation, timestamp

CATALOG = {
    "templates": {"plain": {"cpu": 1}, "brief": {"cpu": 1, "max_hours": 1}},
    "quotas": {"users": {"bo": {"cpu_hours": 1, "per": "day", "when_spent": "stop"}}},
}


class Asked(Notebooks):
    answers, questions = True, 0

    def instance_in(self, pod):
        return SimpleNamespace(
            phase=Phase.RUNNING,
            options={},
            follow_end=self.until_ready,
            answers=self._answer,
            set_unreachable=lambda _: None,
        )

    async def _answer(self, seconds):
        self.questions += 1
        return self.answers


@pytest.fixture
async def hub(tmp_path, monkeypatch):
    monkeypatch.setattr(lost_nodes, "_LOOK_SECONDS", 0.01)
    simulation = Simulation(CATALOG, f"sqlite:///{tmp_path}/hubslice.sqlite")
    simulation.drivers = Drivers(notebook=Asked(simulation))
    async with simulation:
        yield simulation


async def ask(hub, answers=True):
    """Until the hub has had that reply, and has acted on it."""
    driver = hub.drivers["notebook"]
    driver.answers, asked = answers, driver.questions
    await hub.parts.lost_node_controller.reconcile()
    async with asyncio.timeout(30):
        while driver.questions == asked:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    await hub.tick()


async def cut_off(hub, user="ann", template="plain"):
    await hub.start(user, template)
    await hub.tick(600)
    hub.set_node(False)
    await hub.tick(1)  # the ledger may learn of it before the server is asked
    await ask(hub)


def evict(hub, user):
    hub.pods[f"hub/{user}-"]["metadata"]["deletionTimestamp"] = timestamp(hub.now + 30)
    hub.retell("MODIFIED", user)


async def restart(hub, after):
    await hub.crash()
    hub.now += after
    await hub.boot()
    await hub.tick()


async def charged(hub):
    hub.delete("ann")
    await hub.tick()
    return sum(row["ended_at"] - row["started_at"] for row in await hub.rows())


@pytest.mark.parametrize("restarts", [0, 1, 2])
async def test_it_is_charged_without_a_gap(hub, restarts):
    began = hub.now
    await cut_off(hub)
    await hub.tick(HOUR)
    for _ in range(restarts):
        await restart(hub, HOUR)
    await ask(hub)
    await hub.tick(HOUR)

    (words,) = await hub.told("ann")
    assert "It is charged" in words
    assert await charged(hub) == hub.now - began


@pytest.mark.parametrize("with_restart", [False, True])
async def test_a_long_silence_is_free_and_the_time_before_it_is_not(hub, with_restart):
    await cut_off(hub)
    await hub.tick(HOUR)
    if with_restart:
        await restart(hub, 60)
    await ask(hub, answers=False)
    await hub.tick(5 * HOUR)
    (words,) = await hub.told("ann")
    assert "not charged while it stays silent" in words
    if with_restart:
        await restart(hub, 60)
    await ask(hub)
    await hub.tick(HOUR)

    assert await charged(hub) == 601 + 2 * HOUR


@pytest.mark.parametrize("evicted", [False, True])
@pytest.mark.parametrize(("user", "template"), [("ann", "brief"), ("bo", "plain")])
async def test_it_is_warned_and_stopped(hub, user, template, evicted):
    ends = hub.now + HOUR
    await cut_off(hub, user, template)
    if evicted:
        evict(hub, user)
    await hub.tick(ends - 600 - hub.now)
    assert any("will stop in 10 minutes" in words for words in await hub.told(user))
    for _ in range(10):
        await hub.tick(60)

    assert hub.stopped == [(user, ends)]


async def test_an_admin_can_stop_one_that_was_evicted(hub):
    await cut_off(hub)
    evict(hub, "ann")
    await hub.parts.run_actions.order_stop(*hub.parts.ledger.runs, "admin", "")
    await hub.tick()

    assert hub.stopped[0] == ("ann", hub.now)


async def test_without_a_view_of_nodes_a_pod_that_does_not_end_shows_the_loss(hub):
    watch = hub.parts.nodes.watch
    watch.live, watch.listed, watch.forbidden = False, False, True
    ends = hub.now + HOUR
    await hub.start("ann", "brief")
    evict(hub, "ann")
    await hub.tick(60)
    await ask(hub)
    while hub.now < ends:
        await hub.tick(60)

    assert hub.stopped == [("ann", ends)]
