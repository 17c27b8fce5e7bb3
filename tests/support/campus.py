"""The simulation with several nodes, the line and bookings."""

import asyncio

import msgspec

from hubslice_spawner.admission.gate import Candidate
from hubslice_spawner.bookings.controller import BookingController, Order
from hubslice_spawner.cluster.amounts import add, amounts
from hubslice_spawner.cluster.estimate import PodEstimate
from hubslice_spawner.cluster.node_marks import FOR_BATCH
from hubslice_spawner.cluster.objects import PodSpec
from hubslice_spawner.waitlist.controller import WaitlistController
from hubslice_spawner.web.notices import line_notice
from tests.support.simulation import HOUR, People, Simulation


class Residents(People):
    def __init__(self, pods):
        super().__init__()
        self._pods = pods

    def runs(self, person, server, pod_key):
        return f"hub/{person.name}-{server}" in self._pods

    def accounts_in(self, group):
        return {f"1:{name}" for name, groups in self.groups.items() if group in groups} or None


class Campus(Simulation):
    """Its scheduler packs pods as tightly as it can, which is the worst for a large start."""

    def __init__(self, catalog, database_url, nodes, **options):
        super().__init__(catalog, database_url, allocatable={}, **options)
        self.people, self.nodes = Residents(self.pods), {}
        self.tenants, self.login_expired, self._candidates = {}, False, {}
        for name, offers in nodes.items():
            self.add_node(name, offers)

    async def boot(self):
        await super().boot()
        self.usher = WaitlistController(self.gate, self.messenger, _Starter(self), self)
        self.host = BookingController(self.gate, self.messenger, self)
        self._workers = (self._workers[0], self.host, *self._workers[1:], self.usher)
        self._tell(self.gate.view.nodes, "DELETED", self._node)
        for node in self.nodes.values():
            self._tell(self.gate.view.nodes, "ADDED", node)
        for pod in self.tenants.values():
            self._tell(self.gate.view.pods, "ADDED", pod)

    async def tick(self, seconds=0):
        await super().tick(seconds)
        while self.gate and self.usher.starting:  # noqa: ASYNC110 - it has no event
            await asyncio.sleep(0)

    def add_node(self, name, offers):
        offers = {"cpu": "64", "memory": "512Gi", "pods": "110"} | offers
        labels = {"pool": name.partition("-")[0]}
        node = {"metadata": {"name": name, "labels": labels}, "spec": {"taints": []}}
        node["status"] = {"allocatable": offers}
        self.nodes[name] = node
        self._tell(self.gate and self.gate.view.nodes, "ADDED", node)

    def remove_node(self, name):
        self._tell(self.gate.view.nodes, "DELETED", self.nodes.pop(name))

    def add_tenant(self, name, node, requests):
        spec = {"nodeName": node, "containers": [{"resources": {"requests": requests}}]}
        self.tenants[name] = {"metadata": {"name": name, "namespace": "other"}, "spec": spec}
        self._tell(self.gate.view.pods, "ADDED", self.tenants[name])

    def set_quota(self, hard, used):
        """The hub's ResourceQuota, as its controller last wrote it."""
        view, metadata = self.gate.view, {"name": "share", "namespace": "hub"}
        watch, _ = view._mirrors["resourcequotas"]
        self._tell(watch, "ADDED", {"metadata": metadata, "status": {"hard": hard, "used": used}})
        watch.live = True
        view._refresh()

    def candidate(self, template):
        _, spec = super().candidate(template)
        if pool := self.catalog.pool_of(self.catalog.templates[template]):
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
        needs, spec = self.gate.size(candidate).pod.demand.requests, candidate.spec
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

    def for_groups(self, groups, template):
        entry = self.catalog.templates.get(template)
        if entry is None or not (entry.groups is None or set(entry.groups) & set(groups)):
            raise ValueError(f"There is no template {template!r} for you.")
        return PodEstimate(self.candidate(template)[0].spec, "hub")

    async def for_user(self, user, server, options):
        return self.for_groups(self.people.named(user).groups, options["profile"])

    async def labelled(self, namespace, selector):
        return []

    async def join(self, user, template, auto_start=False):
        person, options = self.people.named(user), {"profile": template}
        await self.usher.join(person, "", f"hub/{user}-", options, auto_start)

    async def book(self, template, seats, group, start, end, team=None):
        """From and until so many hours from now."""
        start, end = (self.now + round(hours * HOUR) for hours in (start, end))
        return await self.host.book(Order(template, seats, group, start, end, "admin", team))

    async def card(self, user, template):
        standing = self.gate.standing(await self.payers(user))
        return self.gate.decide(self.candidate(template)[0], standing)

    def told(self, user):
        notice = line_notice(self.gate, f"1:{user}")
        return notice and notice.message

    def holders(self):
        """Those who have been told that a place is held for them."""
        return [w.account[2:] for w in self.gate.line.waiters.items.values() if w.held_until]

    def node_of(self, user):
        return self.pods[f"hub/{user}-"]["spec"]["nodeName"]


class _Starter:
    def __init__(self, campus):
        self._campus = campus

    async def start(self, user, server, options):
        if self._campus.login_expired:
            return "Log in again."
        decision = await self._campus.start(user, options["profile"], server)
        return decision.reason if decision.refused else ""

    async def stop_and_wait(self, user, server):
        self._campus.delete(user, server)
