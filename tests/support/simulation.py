"""HubSlice's parts on an injected clock, with pods that the test plays."""

import asyncio
import copy
import json
from datetime import UTC, datetime
from types import SimpleNamespace

import msgspec

from hubslice_config import load_catalog
from hubslice_config.periods import Window
from hubslice_spawner.admission.sizing import Candidate
from hubslice_spawner.cluster.estimate import PodEstimate
from hubslice_spawner.cluster.objects import PodSpec
from hubslice_spawner.cluster.placement import Demand, selects
from hubslice_spawner.policy.people import teams_of
from hubslice_spawner.policy.stamp import ANNOTATION
from hubslice_spawner.store.database import Database
from hubslice_spawner.upgrades.deciders import Decider
from hubslice_spawner.upgrades.requests import Asker
from hubslice_spawner.workloads.drivers import Drivers, StartFailure
from tests.support.stand_ins import Driver, People, open_parts

HOUR = 3600


def epoch(text):
    return int(datetime.fromisoformat(text).timestamp())


def timestamp(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat()


class Notebooks(Driver):
    """A forced stop is only noted, and the test ends the pod. Any other stop ends it at once."""

    def __init__(self, hub):
        self._hub, self._trial = hub, None

    @property
    def _catalog(self):
        return self._trial or self._hub.catalog

    def under(self, catalog):
        trial = copy.copy(self)
        trial._trial = catalog
        return trial

    async def estimate_templates(self):
        return {name: self._estimate(name) for name in self._catalog.templates}

    def _estimate(self, template):
        return PodEstimate(self._hub.candidate(template, self._catalog)[0].spec, "hub")

    def estimate_for_groups(self, groups, template):
        entry = self._catalog.templates.get(template)
        if entry is None or not (entry.groups is None or set(entry.groups) & set(groups)):
            raise ValueError(f"There is no template {template!r} for you.")
        return self._estimate(template)

    async def estimate(self, key, options):
        groups = self._hub.people.with_account(key.account).groups
        return self.estimate_for_groups(groups, options["profile"])

    async def start(self, key, options):
        if self._hub.start_failures:
            return self._hub.start_failures.pop(0)
        decision = await self._hub.start(key.account[2:], options["profile"], key.name)
        return StartFailure(decision.reason) if decision.refused else None

    async def stop(self, key):
        user, ledger = key.account[2:], self._hub.parts.ledger
        if ledger.runs[ledger.workload(key).last_run].stop_code:
            self._hub.stopped.append((user, self._hub.now))
        else:
            self._hub.delete(user, key.name)

    def is_active(self, key):
        return self.owns(key, f"hub/{key.account[2:]}-{key.name}")

    def owns(self, key, pod_key):
        return pod_key == f"hub/{key.account[2:]}-{key.name}" and pod_key in self._hub.pods

    def instance_in(self, pod):
        is_own = pod.key == f"hub/{pod.user}-{pod.name}"
        return super().instance_in(pod) if is_own else None


class Simulation:
    """The pods, their events and the database outlive `crash`. All else is the hub's."""

    def __init__(self, catalog, database_url, now="2100-01-04T09:00Z", allocatable=None):
        self.catalog, self.database, self.now = (
            load_catalog(catalog),
            Database(database_url, {}),
            epoch(now),
        )
        self.people, self.pods, self.events, self.parts = People(), {}, {}, None
        self.stopped, self.sent, self.resizes, self.resize_answer = [], [], [], None
        self.drivers, self.start_failures = Drivers(notebook=Notebooks(self)), []
        self.allocatable = allocatable  # without it, capacity is unknown
        self._node = self._node_that_is("True")

    async def __aenter__(self):
        await self.boot()
        return self

    async def __aexit__(self, *_):
        await self.crash()
        await self.database.close()

    async def boot(self):
        outside = {"people": self.people, "drivers": self.drivers, "receivers": [self]}
        outside |= {"pod_api": SimpleNamespace(**self.pod_calls()), "node_api": self}
        outside |= {"on_catalog": lambda catalog: setattr(self, "catalog", catalog)}
        parts = self.parts = await open_parts(
            self.catalog, self.database, lambda: self.now, "hub", **outside
        )
        self._watch = parts.pods.follow("hub", "singleuser-server").watch
        self._workers = (
            parts.ledger_controller,
            parts.grant_controller,
            parts.stop_controller,
            parts.resize_controller,
        )
        for pod in self.pods.values():
            self._tell(self._watch, "ADDED", pod)
        self._tell(parts.nodes.watch, "ADDED", self._node)
        self._watch.live = parts.nodes.watch.live = True
        parts.view.watch.live = self.allocatable is not None

    def pod_calls(self):
        async def delete(key, uid, grace):
            self.remove(key)

        return {"events_of": self.events_of, "resize": self.resize, "delete": delete}

    async def crash(self):
        if self.parts:
            await self.parts.tasks.cancel_all()
        self.parts = None

    async def settle(self):
        """Until the background has nothing left to do."""
        await self.tick()
        while running := list(self.parts.tasks._running):
            await asyncio.wait(running)
        await self.tick()

    async def use(self, catalog):
        """As after an edit of the file."""
        await self.parts.use(load_catalog(catalog))
        await self.tick()

    async def review(self, catalog):
        effects = await self.parts.review.preview(load_catalog(catalog))
        return {effect.message(): list(effect.details) for effect in effects}

    async def stop(self, user, server=""):
        """As its owner would."""
        self.parts.recorder.note_stop(self.parts.pods.by_key[f"hub/{user}-{server}"].stamp.run)
        self.delete(user, server)
        await self.settle()

    async def notices(self, user):
        """As the hub's pages show them."""
        return await self.parts.notices.for_pages(self.people.named(user))

    async def told(self, user):
        return [notice.message for notice in await self.notices(user)]

    def send(self, users, title, body):
        self.sent.append((self.now, body))
        self.readers = users

    async def events_of(self, key, uid, since):
        events = self.events.get(key, ())
        return {why: at for of, why, at in events if (of == uid if uid else at >= since)}

    async def resize(self, key, uid, size):
        """As the API server and the kubelet would, unless `resize_answer` says otherwise."""
        if isinstance(self.resize_answer, Exception):
            raise self.resize_answer
        pod, resources = self.pods[key], size.as_resources()
        (container,) = pod["spec"]["containers"]
        status = pod["status"].setdefault("containerStatuses", [{**container, "state": {}}])[0]
        self.resizes.append(resources["requests"]["cpu"])
        container["resources"], conditions = resources, pod["status"]["conditions"][:2]
        if self.resize_answer and status["resources"] != resources:
            conditions.append(
                {"type": "PodResizePending", "status": "True", "reason": self.resize_answer}
            )
        else:
            status["resources"] = resources
        pod["status"]["conditions"] = conditions
        self._tell(self._watch, "MODIFIED", pod)

    def asker(self, user, server=""):
        person = self.people.named(user)
        menu = {name: self.candidate(name)[0] for name in self.catalog.templates}
        team = next(iter(teams_of(self.parts.catalog, person)), None)
        return Asker(person, team, server, f"hub/{user}-{server}", menu)

    async def ask(self, user, wish):
        return await self.parts.upgrade_requests.ask(self.asker(user), wish, "", {})

    async def grant(self, user, wish, by=None):
        """Ask, and have it approved."""
        request, decider = await self.ask(user, wish), by or Decider("admin", None)
        if request.status == "pending":
            request = await self.parts.deciders.find(request.id, decider)
            request = await self.parts.upgrade_requests.approve(
                request, self.asker(user), wish, decider, ""
            )
        return request

    async def tick(self, seconds=0):
        self.now += seconds
        if self.parts:
            for worker in self._workers:
                await worker.reconcile()
            await asyncio.sleep(0)  # for the stops that they have begun

    def candidate(self, template, catalog=None):
        entry = (catalog or self.catalog).templates[template]
        cores = entry.cpu
        limits = {"cpu": f"{int((cores.limit or cores.min) * 1000)}m"}
        if gpu := entry.gpu:
            limits[f"nvidia.com/mig-{gpu.mig}" if gpu.mig else "nvidia.com/gpu"] = gpu.count
        if memory := entry.memory:
            limits["memory"] = str(memory.limit)
        spec = {"containers": [{"name": "notebook", "resources": {"requests": limits}}]}
        return Candidate(template, msgspec.convert(spec, PodSpec)), spec

    async def payers(self, user):
        person = self.people.named(user)
        return await self.parts.quotas.payers(person, teams_of(self.parts.catalog, person)[:1])

    async def start(self, user, template, server="", bind=True):
        key, (candidate, spec) = f"hub/{user}-{server}", self.candidate(template)
        payers = await self.payers(user)
        decision, stamp, avoid, terms = self.parts.admission.admit(payers, candidate, key)
        if stamp:
            node = self.choose_node(key, candidate, [*avoid, *self._outside(terms)])
            await self.parts.recorder.announce(stamp, key, user, server, {"profile": template})
            notes = {"hub.jupyter.org/username": user, "hub.jupyter.org/servername": server}
            metadata = {"name": key[4:], "namespace": "hub", "uid": f"uid-{stamp.run}"}
            metadata["annotations"] = notes | {ANNOTATION: stamp.encode()}
            self.pods[key] = {"metadata": metadata, "spec": spec, "status": {"phase": "Pending"}}
            self._tell(self._watch, "ADDED", self.pods[key])
            if bind:
                self.bind(user, server, node)
        return decision

    def _outside(self, terms):
        nodes = self.parts.occupancy.nodes.values()
        return [node.name for node in nodes if not selects(Demand(terms=tuple(terms)), node)]

    def choose_node(self, key, candidate, avoid):
        return "node"

    def retell(self, change, user, server=""):
        """An event of the watch about a pod that stays as it is."""
        self._tell(self._watch, change, self.pods[f"hub/{user}-{server}"])

    def bind(self, user, server="", node="node"):
        pod = self._happens(user, server, "Scheduled")
        pod["spec"]["nodeName"] = node
        pod["status"] = self._running()
        self._tell(self._watch, "MODIFIED", pod)

    def finish(self, user, reason, server=""):
        pod = self.pods[f"hub/{user}-{server}"]
        state = {"terminated": {"reason": reason, "finishedAt": timestamp(self.now)}}
        pod["status"] |= {
            "phase": "Failed",
            "containerStatuses": [{"name": "notebook", "state": state}],
        }
        self._tell(self._watch, "MODIFIED", pod)

    def delete(self, user, server=""):
        self._happens(user, server, "Killing")
        self.remove(f"hub/{user}-{server}")

    def running_pod(self, name, user, server, stamp, spec):
        notes = {"hub.jupyter.org/username": user, "hub.jupyter.org/servername": server}
        metadata = {"name": name, "namespace": "hub", "uid": f"uid-{name}"}
        metadata["annotations"] = notes | {ANNOTATION: stamp.encode()}
        return {
            "metadata": metadata,
            "spec": spec | {"nodeName": "node"},
            "status": self._running(),
        }

    def _running(self):
        since = {"status": "True", "lastTransitionTime": timestamp(self.now)}
        conditions = [since | {"type": "PodScheduled"}, since | {"type": "Ready"}]
        return {"phase": "Running", "conditions": conditions}

    def add(self, pod):
        self.pods[f"hub/{pod['metadata']['name']}"] = pod
        self._tell(self._watch, "ADDED", pod)

    def remove(self, key):
        self._tell(self._watch, "DELETED", self.pods.pop(key))

    def set_node(self, ready):
        self._node = self._node_that_is("True" if ready else "Unknown")
        self._tell(self.parts and self.parts.nodes.watch, "MODIFIED", self._node)

    async def rows(self):
        return await self.parts.ledger.rows(Window(0, 2**40), 0, 10_000)

    async def used(self, user, scope, resource):
        limits = self.parts.quotas.status(await self.payers(user)).limits
        return next(e.used for e in limits if (e.scope, e.resource) == (scope, resource))

    def _node_that_is(self, status):
        ready = {"type": "Ready", "status": status, "lastTransitionTime": timestamp(self.now)}
        return {
            "metadata": {"name": "node"},
            "status": {"conditions": [ready], "allocatable": self.allocatable},
        }

    def _happens(self, user, server, reason):
        key = f"hub/{user}-{server}"
        pod = self.pods[key]
        self.events.setdefault(key, []).append((pod["metadata"]["uid"], reason, self.now))
        return pod

    def _tell(self, watch, change, thing):
        if self.parts:
            watch.handle(json.dumps({"type": change, "object": thing}).encode())
