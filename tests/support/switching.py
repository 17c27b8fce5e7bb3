"""A campus on which Ann changes from the only small slice to the only large one."""

import asyncio

from hubslice_config import load_catalog
from hubslice_spawner.policy.people import teams_of
from hubslice_spawner.store.workloads import WorkloadKey
from hubslice_spawner.workloads.drivers import Phase
from tests.support.campus import Campus
from tests.support.simulation import Notebooks

ANN = WorkloadKey("notebook", "1:ann", "")
SMALL, LARGE = "nvidia.com/mig-1g.10gb", "nvidia.com/mig-3g.40gb"
A100 = {"model": "A100-80GB", "mig": "mixed"}
CATALOG = {
    "time_zone": "UTC",
    "pools": {name: {"labels": {"pool": name}, "gpu": A100} for name in ("near", "far")},
    "templates": {
        "old": {"pool": "near", "cpu": 1, "gpu": {"mig": "1g.10gb"}},
        "new": {"pool": "far", "cpu": 2, "gpu": {"mig": "3g.40gb"}},
        "plain": {"pool": "near", "cpu": 1},
    },
    "teams": {"red": {"cpu": 2}, "blue": {"cpu": 2}},
}


class Starts(Notebooks):
    """They name their team, and wait while `go` is clear. The test says what phase they are in."""

    def __init__(self, hub):
        super().__init__(hub)
        self.asked, self.phase, self.go = [], Phase.RUNNING, asyncio.Event()
        self.waiting = asyncio.Event()
        self.go.set()

    async def start(self, key, options):
        self.asked.append(options)
        self.waiting.set()
        await self.go.wait()
        self._hub.paying[key.account[2:]] = options.get("team")
        return await super().start(key, options)

    def instance_in(self, pod):
        if instance := super().instance_in(pod):
            instance.phase = self.phase
        return instance


class Switching(Campus):
    def __init__(self, tmp_path):
        nodes = {"near-1": {SMALL: 1}, "far-1": {LARGE: 1}}
        super().__init__(CATALOG, f"sqlite:///{tmp_path}/store.sqlite", nodes)
        self.starts = self.drivers["notebook"] = Starts(self)
        self.paying, self.volume_terms = {}, ()

    def pod_calls(self):
        async def volume_terms(namespace, claim):
            return self.volume_terms

        return super().pod_calls() | {"volume_terms": volume_terms}

    async def payers(self, user):
        person = self.people.named(user)
        teams = teams_of(self.parts.catalog, person)
        named = self.paying.get(user)
        return await self.parts.quotas.payers(person, [named] if named in teams else teams[:1])

    async def edit(self, **sections):
        """None removes an entry."""
        merged = {name: CATALOG.get(name, {}) | more for name, more in sections.items()}
        kept = {name: {k: v for k, v in it.items() if v} for name, it in merged.items()}
        self.catalog = load_catalog(CATALOG | kept)
        await self.parts.use(self.catalog)

    def template_of(self, user):
        pod = self.parts.pods.by_key.get(f"hub/{user}-")
        return pod and pod.stamp.template

    def run_of(self, user):
        return self.parts.pods.by_key[f"hub/{user}-"].stamp.run

    async def reboot(self):
        """Killed, and back before any restart is resumed."""
        await self.crash()
        await self.boot()

    async def resume(self):
        self.starts.go.set()
        await self.parts.restarts.resume()
        await self.settle()
