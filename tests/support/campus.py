"""The simulation with several nodes, the line and bookings."""

import asyncio

import msgspec

from hubslice_spawner.admission.sizing import Candidate
from hubslice_spawner.bookings.actions import Order
from hubslice_spawner.cluster.amounts import add, amounts
from hubslice_spawner.cluster.node_marks import FOR_BATCH
from hubslice_spawner.cluster.objects import PodSpec
from hubslice_spawner.store.workloads import WorkloadKey
from tests.support.simulation import HOUR, Simulation, timestamp


class Campus(Simulation):
    """Its scheduler packs pods as tightly as it can, which is the worst for a large start."""

    def __init__(self, catalog, database_url, nodes, **options):
        super().__init__(catalog, database_url, allocatable={}, **options)
        self.nodes, self.tenants, self._candidates = {}, {}, {}
        for name, offers in nodes.items():
            self.add_node(name, offers)

    async def boot(self):
        await super().boot()
        ledger, *others = self._workers
        self._workers = (
            ledger,
            self.parts.booking_controller,
            *others,
            self.parts.waitlist_controller,
        )
        self._tell(self.parts.nodes.watch, "DELETED", self._node)
        for node in self.nodes.values():
            self._tell(self.parts.nodes.watch, "ADDED", node)
        for pod in self.tenants.values():
            self._tell(self.parts.view.watch, "ADDED", pod)

    async def tick(self, seconds=0):
        await super().tick(seconds)
        while self.parts and self.parts.waitlist.starting:  # noqa: ASYNC110 - it has no event
            await asyncio.sleep(0)

    def add_node(self, name, offers, labels=None):
        offers = {"cpu": "64", "memory": "512Gi", "pods": "110"} | offers
        labels = {"pool": name.partition("-")[0]} | (labels or {})
        node = {"metadata": {"name": name, "labels": labels}, "spec": {"taints": []}}
        node["status"] = {"allocatable": offers}
        self.nodes[name] = node
        self._tell(self.parts and self.parts.nodes.watch, "ADDED", node)

    def set_ready(self, name, ready):
        condition = {
            "type": "Ready",
            "status": str(ready),
            "lastTransitionTime": timestamp(self.now),
        }
        self.nodes[name]["status"]["conditions"] = [condition]
        self._tell(self.parts.nodes.watch, "MODIFIED", self.nodes[name])

    def remove_node(self, name):
        self._tell(self.parts.nodes.watch, "DELETED", self.nodes.pop(name))

    def add_tenant(self, name, node, requests):
        spec = {"nodeName": node, "containers": [{"resources": {"requests": requests}}]}
        self.tenants[name] = {"metadata": {"name": name, "namespace": "other"}, "spec": spec}
        self._tell(self.parts.view.watch, "ADDED", self.tenants[name])

    def set_quota(self, hard, used):
        """The hub's ResourceQuota, as its controller last wrote it."""
        watch, metadata = (
            self.parts.rules.watches["resourcequotas"],
            {"name": "share", "namespace": "hub"},
        )
        self._tell(watch, "ADDED", {"metadata": metadata, "status": {"hard": hard, "used": used}})
        watch._set_health(live=True, forbidden=False)

    def candidate(self, template, catalog=None):
        catalog = catalog or self.catalog
        _, spec = super().candidate(template, catalog)
        if pool := catalog.pool_of(catalog.templates[template]):
            spec["nodeSelector"] = pool.labels
        known = self._candidates.setdefault(repr(spec), msgspec.convert(spec, PodSpec))
        return Candidate(template, known), spec

    def choose_node(self, key, candidate, avoid):
        """From the pods alone, as the scheduler knows nothing of what is promised."""
        left = {name: amounts(n["status"]["allocatable"]) for name, n in self.nodes.items()}
        for pod in (*self.pods.values(), *self.tenants.values()):
            if pod["spec"].get("nodeName") in left:
                requests = pod["spec"]["containers"][0]["resources"]["requests"]
                add(left[pod["spec"]["nodeName"]], amounts(requests), -1)
        needs, spec = self.parts.sizer.size(candidate).pod.demand.requests, candidate.spec
        fitting = [
            name
            for name, node in self.nodes.items()
            if name not in avoid
            and not any(taint["key"] == FOR_BATCH for taint in node["spec"]["taints"])
            and spec.node_selector.items() <= node["metadata"]["labels"].items()
            and all(left[name].get(resource, 0) >= amount for resource, amount in needs)
        ]
        assert fitting, f"{key} was admitted, and fits no node"
        return min(fitting, key=lambda name: left[name][needs[0][0]])

    async def join(self, user, template, auto_start=False):
        person, options = self.people.named(user), {"profile": template}
        await self.parts.waitlist_actions.join(
            person, WorkloadKey("notebook", person.account, ""), f"hub/{user}-", options, auto_start
        )

    async def book(self, template, seats, group, start, end, team=None, by="admin"):
        """From and until so many hours from now."""
        start, end = (self.now + round(hours * HOUR) for hours in (start, end))
        return await self.parts.booking_actions.book(
            Order(template, seats, group, start, end, by, team)
        )

    async def card(self, user, template):
        standing = self.parts.quotas.status(await self.payers(user))
        return self.parts.admission.decide(self.candidate(template)[0], standing)

    def waitlist_notice(self, user):
        notice = self.parts.waitlist_notices.notice_of(f"1:{user}")
        return notice and notice.message

    def holders(self):
        """Those who have been told that a place is held for them."""
        return [w.account[2:] for w in self.parts.waitlist.entries.values() if w.held_until]

    def node_of(self, user):
        return self.pods[f"hub/{user}-"]["spec"]["nodeName"]
