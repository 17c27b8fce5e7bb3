"""The hub's gate, ledger and upkeep on an injected clock, with pods that the test plays."""

import json
import logging
from datetime import UTC, datetime

import msgspec

from hubslice_config import load_catalog
from hubslice_config.periods import Window
from hubslice_spawner.admission.gate import Candidate, Gate
from hubslice_spawner.cluster.objects import PodSpec
from hubslice_spawner.hub.people import Person
from hubslice_spawner.notices.notifier import Notifier
from hubslice_spawner.policy.stamp import ANNOTATION
from hubslice_spawner.store import Store
from hubslice_spawner.store.database import Database
from hubslice_spawner.upgrades.grant_controller import GrantController
from hubslice_spawner.upgrades.requests import Asker, Decider, UpgradeRequests
from hubslice_spawner.upgrades.resize_controller import ResizeController
from hubslice_spawner.workloads.ledger_controller import LedgerController
from hubslice_spawner.workloads.stop_controller import StopController

HOUR = 3600


def epoch(text):
    return int(datetime.fromisoformat(text).timestamp())


def timestamp(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat()


class People:
    def __init__(self):
        self.groups = {}

    def normalize(self, name):
        return name.lower()

    def named(self, name):
        return Person(name, f"1:{name}", tuple(self.groups.get(name, ())))

    def runs(self, person, server, pod_key):
        return pod_key in (None, f"hub/{person.name}-{server}")

    def running(self):
        return set()

    def admins(self):
        return ["admin"]

    def with_account(self, account):
        return self.named(account.removeprefix("1:"))


class Simulation:
    """The pods, their events and the database outlive `crash`. All else is the hub's."""

    def __init__(self, catalog, database_url, now="2100-01-04T09:00Z", allocatable=None):
        self.catalog, self.database, self.now = (
            load_catalog(catalog),
            Database(database_url, {}),
            epoch(now),
        )
        self.people, self.pods, self.events, self.gate = People(), {}, {}, None
        self.stopped, self.sent, self.resizes, self.resize_answer = [], [], [], None
        self.allocatable = allocatable  # without it, capacity is unknown
        self._node = self._node_that_is("True")

    async def __aenter__(self):
        await self.boot()
        return self

    async def __aexit__(self, *_):
        await self.crash()
        await self.database.close()

    async def boot(self):
        store = await Store.open(self.database, self.catalog.currency, lambda: self.now)
        gate = Gate(self.catalog, store, self.people, "hub", lambda: self.now, logging.getLogger())
        self._watch = gate.view.notebooks("hub", "singleuser-server").watch
        await gate.view.close()  # before its watch first asks the API server, which we stand in for

        async def stop_server(run):
            self.stopped.append((run.user_name, self.now))

        self.gate, gate.view.requests = gate, self
        messenger = self.messenger = Notifier(gate, [self])
        self.desk, self.warden = (
            UpgradeRequests(gate, messenger),
            StopController(gate, messenger, stop_server),
        )
        self._workers = (
            LedgerController(gate, messenger),
            GrantController(gate),
            self.warden,
            ResizeController(gate, messenger, logging.getLogger()),
        )
        for pod in self.pods.values():
            self._tell(self._watch, "ADDED", pod)
        self._tell(gate.view.nodes, "ADDED", self._node)
        self._watch.live = gate.view.nodes.live = True
        gate.view.pods.live = self.allocatable is not None

    async def crash(self):
        if self.gate:
            await self.gate.view.close()
        self.gate = None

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
        team = next(iter(self.gate.teams_of(person)), None)
        return Asker(person, team, server, f"hub/{user}-{server}", menu)

    async def ask(self, user, wish):
        return await self.desk.ask(self.asker(user), wish, "", {})

    async def grant(self, user, wish, by=None):
        """Ask, and have it approved."""
        request, decider = await self.ask(user, wish), by or Decider("admin", None)
        if request.status == "pending":
            request = await self.desk.find(request.id, decider)
            request = await self.desk.approve(request, self.asker(user), wish, decider, "")
        return request

    async def tick(self, seconds=0):
        self.now += seconds
        if self.gate:
            for worker in self._workers:
                await worker.reconcile()

    def candidate(self, template):
        cores = self.catalog.templates[template].cpu
        limits = {"cpu": f"{int((cores.limit or cores.min) * 1000)}m"}
        if gpu := self.catalog.templates[template].gpu:
            limits[f"nvidia.com/mig-{gpu.mig}" if gpu.mig else "nvidia.com/gpu"] = gpu.count
        if memory := self.catalog.templates[template].memory:
            limits["memory"] = str(memory.limit)
        spec = {"containers": [{"name": "notebook", "resources": {"requests": limits}}]}
        return Candidate(template, msgspec.convert(spec, PodSpec)), spec

    async def payers(self, user):
        person = self.people.named(user)
        return await self.gate.payers(person, self.gate.teams_of(person)[:1])

    async def start(self, user, template, server="", bind=True):
        key, (candidate, spec) = f"hub/{user}-{server}", self.candidate(template)
        decision, stamp, avoid = self.gate.admit(await self.payers(user), candidate, key)
        if stamp:
            node = self.choose_node(key, candidate, avoid)
            await self.gate.announce(stamp, key, user, server)
            notes = {"hub.jupyter.org/username": user, "hub.jupyter.org/servername": server}
            metadata = {"name": key[4:], "namespace": "hub", "uid": f"uid-{stamp.run}"}
            metadata["annotations"] = notes | {ANNOTATION: stamp.encode()}
            self.pods[key] = {"metadata": metadata, "spec": spec, "status": {"phase": "Pending"}}
            self._tell(self._watch, "ADDED", self.pods[key])
            if bind:
                self.bind(user, server, node)
        return decision

    def choose_node(self, key, candidate, avoid):
        return "node"

    def retell(self, change, user, server=""):
        """An event of the watch about a pod that stays as it is."""
        self._tell(self._watch, change, self.pods[f"hub/{user}-{server}"])

    def bind(self, user, server="", node="node"):
        pod = self._happens(user, server, "Scheduled")
        pod["spec"]["nodeName"] = node
        since = {"status": "True", "lastTransitionTime": timestamp(self.now)}
        conditions = [since | {"type": "PodScheduled"}, since | {"type": "Ready"}]
        pod["status"] = {"phase": "Running", "conditions": conditions}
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
        self._tell(self._watch, "DELETED", self.pods.pop(f"hub/{user}-{server}"))

    def set_node(self, ready):
        self._node = self._node_that_is("True" if ready else "Unknown")
        self._tell(self.gate and self.gate.view.nodes, "MODIFIED", self._node)

    async def rows(self):
        return await self.gate.ledger.rows(Window(0, 2**40), 0, 10_000)

    async def used(self, user, scope, resource):
        limits = self.gate.standing(await self.payers(user)).limits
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
        if self.gate:
            watch.handle(json.dumps({"type": change, "object": thing}).encode())
