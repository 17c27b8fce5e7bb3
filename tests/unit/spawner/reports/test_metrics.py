"""Metrics through outages, restarts and edits of the catalog, on an injected clock."""

import pytest
from prometheus_client import CollectorRegistry

from hubslice_config import load_catalog
from hubslice_spawner.cluster.estimate import PodEstimate
from hubslice_spawner.reports import metrics
from hubslice_spawner.store.waitlist import WaitlistEntry
from tests.support.simulation import Simulation

CATALOG = {
    "pools": {"a100": {"gpu": {"model": "A100-80GB", "mig": "mixed"}}},
    "templates": {
        "brief": {"cpu": 2, "max_hours": 1},
        "three": {"pool": "a100", "cpu": 1, "gpu": {"mig": "3g.40gb"}},
    },
    "teams": {"a": {"gpus": "unlimited", "cpu_hours": 50, "per": "week"}},
}
NODE = {"cpu": "8", "pods": "50", "nvidia.com/mig-3g.40gb": "2"}


@pytest.fixture
async def hub(tmp_path):
    async with Simulation(CATALOG, f"sqlite:///{tmp_path}/store.sqlite", allocatable=NODE) as hub:
        hub.people.groups["ann"] = ["a"]
        yield hub


@pytest.fixture
def follow(hub, monkeypatch):
    """Gives a function that scrapes the hub as it now runs."""

    def start():
        monkeypatch.setattr(metrics, "REGISTRY", registry := CollectorRegistry())
        reporter, collector = hub.parts.reporter, hub.parts.new_metrics()

        async def scrape(rounds=4):
            for _ in range(rounds):
                await reporter.reconcile()
            await collector.reconcile()
            samples = (sample for family in registry.collect() for sample in family.samples)
            return {
                (s.name.removeprefix("hubslice_"), *s.labels.values()): s.value for s in samples
            }

        return scrape

    return start


async def test_what_cannot_be_seen_is_absent_and_not_zero(hub, follow):
    scrape = follow()
    await hub.start("ann", "three")
    seen = await scrape()
    assert seen["template_free_places", "three"] == 1
    assert seen["pool_gpus_offered", "a100"] == pytest.approx(6 / 7)

    hub.parts.nodes.watch.live = hub.parts.pods.follow("hub", "singleuser-server").watch.live = (
        False
    )
    hub.parts.alerts.set("catalog", "It has a slip.")
    blind = await scrape()
    assert {key[0] for key in seen.keys() - blind.keys()} == {
        "pool_gpus_held",
        "pool_gpus_offered",
        "template_servers",
        "template_free_places",
        "team_used",
        "team_limit",
    }
    assert [blind["watch_up", name] for name in ("nodes", "pods", "notebooks")] == [0, 1, 0]
    assert (seen["alerts",], blind["alerts",]) == (0, 1)


async def test_a_counter_never_falls_back_at_a_restart(hub, follow):
    await hub.start("ann", "brief")
    for _ in range(13):
        await hub.tick(300)
    stops = ("forced_stops_total", "max_hours", "true")
    seen = await follow()()
    assert (seen[stops], seen["team_used", "a", "cpu_hours"]) == (1, pytest.approx(13 / 6))
    assert ("team_limit", "a", "gpus") not in seen

    await hub.crash()
    await hub.boot()
    scrape = follow()
    assert stops not in await scrape(rounds=0)
    assert (await scrape())[stops] == 1


async def test_labels_follow_the_catalog(hub, follow):
    scrape = follow()
    await hub.start("ann", "three")
    estimate = PodEstimate(hub.candidate("three")[0].spec).encode()
    hub.parts.waitlist.entries[1] = WaitlistEntry(
        "1:bo", "", "hub/bo-", {"profile": "three"}, estimate, 0
    )
    seen = await scrape()
    assert [seen["template_line_length", name] for name in ("three", "brief")] == [1, 0]

    await hub.parts.use(load_catalog({}))
    seen = await scrape()
    assert not {"a100", "three", "a"} & {label for key in seen for label in key}
    assert (seen["template_servers", "(other)"], seen["template_line_length", "(other)"]) == (1, 1)
    assert seen["pool_gpus_held", "(other)"] == pytest.approx(3 / 7)
