"""HubSlice's parts on an injected clock, over the real API server and scheduler."""

import asyncio
import itertools
import time

import msgspec
from kubernetes_asyncio.config import new_client_from_config
from traitlets.config import Config

from hubslice_cli.local.kubelet import FROZEN
from hubslice_cli.local.nodes import add_node, node
from hubslice_config import load_catalog
from hubslice_spawner.admission.sizing import Candidate
from hubslice_spawner.cluster.node_marks import NOTEBOOK_TOLERATION
from hubslice_spawner.cluster.objects import PodSpec
from hubslice_spawner.policy.stamp import ANNOTATION
from hubslice_spawner.store.database import Database
from hubslice_spawner.workloads.drivers import Drivers
from tests.support.hubs import filler_pod, give_rights
from tests.support.simulation import epoch
from tests.support.stand_ins import Driver, open_parts

GPU = {"nvidia.com/gpu": 1}
BATCH_TOLERATION = {"key": "hubslice/batch", "operator": "Exists", "effect": "NoSchedule"}
_numbers = itertools.count(1)


def job(name, pods, pool, tolerations=(BATCH_TOLERATION,), labels=None):
    """With no retries, so that it fails if an eviction is counted against it."""
    pod = filler_pod(name, GPU, tolerations=list(tolerations), nodeSelector={"pool": pool})
    template = {
        "metadata": {"labels": {"kind": "batch"} if labels is None else labels},
        "spec": pod["spec"] | {"restartPolicy": "Never"},
    }
    evictions = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
    spec = {"parallelism": pods, "completions": pods, "backoffLimit": 0, "template": template}
    return {"metadata": {"name": name}, "spec": spec | {"podFailurePolicy": {"rules": [evictions]}}}


class _Notebooks(Driver):
    def __init__(self, night):
        self._night = night

    async def stop(self, key):
        parts, user = self._night.parts, key.account[2:]
        self._night.stopped += [] if user in self._night.stopped else [user]
        for pod in [pod for pod in parts.pods.by_key.values() if pod.workload == key]:
            await parts.pod_api.delete(pod.key, pod.uid, 30)


class Night:
    """A pool `gpu` of nodes a, b, c... with two cards each, and a namespace for batch work."""

    def __init__(self, plane, directory, nodes=3, rights=("cluster-view", "handover")):
        self.plane, self.kube, self.id = plane, plane.api, f"night-{next(_numbers)}"
        self.batch, self.names = f"{self.id}-batch", "abcdef"[:nodes]
        self.database = Database(f"sqlite:///{directory}/{self.id}.sqlite", {})
        self.hooks, self.sent, self.stopped, self.parts = {}, [], [], None
        for namespace in (self.id, self.batch):
            plane.create_namespace(namespace)
        self.kubeconfig = give_rights(plane, self.id, rights)
        for name in self.names:
            self.add_node(name)

    def add_node(self, name):
        labels = {"pool": self.id}
        add_node(
            self.kube, node(f"{self.id}-{name}", labels=labels, resources={"nvidia.com/gpu": 2})
        )

    def catalog(self, pool="gpu", mode="enforce", autoscale=None, **hours):
        batch = {"namespaces": [self.batch], "labels": {"kind": "batch"}}
        hours = {"open": "06:00-24:00", "batch": batch} | hours
        nodes = {"labels": {"pool": self.id}, "gpu": {}, "autoscale": autoscale}
        return load_catalog(
            {
                "time_zone": "Europe/Berlin",
                "mode": mode,
                "pools": {pool: nodes | {"hours": hours}},
                "templates": {"card": {"pool": pool, "gpu": 1}},
            }
        )

    async def boot(self, moment, catalog=None):
        self.now, self._catalog = epoch(moment), catalog or self._catalog
        self._client = await new_client_from_config(str(self.kubeconfig))
        parts = self.parts = await open_parts(
            self._catalog,
            self.database,
            lambda: self.now,
            self.id,
            self._client,
            drivers=Drivers(notebook=_Notebooks(self)),
            receivers=[self],
            config=Config({"HandoverHooks": self.hooks}),
        )
        parts.pods.follow(self.id, "singleuser-server")
        self.alerts = parts.alerts.by_topic
        self._workers = (parts.ledger_controller, parts.stop_controller, parts.handover_controller)
        watches = (parts.nodes.watch, parts.view.watch)
        assert await parts.changes.until(
            lambda: parts.pods.live and all(w.live or w.forbidden for w in watches), None, 60
        )

    async def crash(self):
        if self.parts:
            await self.parts.tasks.cancel_all()
            await self._client.close()
        self.parts = None

    async def close(self):
        await self.crash()
        await self.database.close()
        self.kube.delete(self.jobs_path, propagationPolicy="Background")
        for namespace in (self.id, self.batch):
            self.kube.delete(f"/api/v1/namespaces/{namespace}/pods", gracePeriodSeconds=0)
        self.kube.delete("/api/v1/nodes", labelSelector=f"pool={self.id}")

    async def round(self):
        for worker in self._workers:
            await worker.reconcile()
        await asyncio.sleep(0.02)

    async def at(self, moment, probe=lambda: True, expected=True):
        """Set the clock, unless `moment` is None, and work until the probe gives this."""
        self.now = epoch(moment) if moment else self.now
        deadline = time.monotonic() + 30
        await self.round()
        while (found := probe()) != expected:
            assert time.monotonic() < deadline, f"still {found!r}; alerts: {self.alerts}"
            await self.round()

    async def stays(self, moment, probe, expected):
        self.now = epoch(moment) if moment else self.now
        for _ in range(4):
            await self.round()
            assert probe() == expected

    def send(self, users, title, body):
        self.sent.append((users[0], body))

    def told(self, user):
        return [body for reader, body in self.sent if reader == user]

    def _pod(self, user):
        where = {"nodeSelector": {"pool": self.id}, "tolerations": [NOTEBOOK_TOLERATION]}
        return filler_pod(user, GPU, **where)

    async def decision(self):
        candidate = Candidate("card", msgspec.convert(self._pod("x")["spec"], PodSpec))
        payers = await self.parts.quotas.payers(self.parts.people.named("passer-by"), [])
        return self.parts.admission.decide(candidate, self.parts.quotas.status(payers))

    async def start(self, user, on=None):
        """Returns the node that it runs on, which the scheduler picks unless one is named."""
        parts, key, pod = self.parts, f"{self.id}/{user}", self._pod(user)
        candidate = Candidate("card", msgspec.convert(pod["spec"], PodSpec))
        decision, stamp, *_ = parts.admission.admit(
            await parts.quotas.payers(parts.people.named(user), []), candidate, key
        )
        assert stamp, decision
        await parts.recorder.announce(stamp, key, user, "", {})
        pod["metadata"] |= {
            "labels": {"component": "singleuser-server"},
            "annotations": {"hub.jupyter.org/username": user, ANNOTATION: stamp.encode()},
        }
        pod["spec"] |= {"nodeName": f"{self.id}-{on}"} if on else {}
        self.kube.post(f"/api/v1/namespaces/{self.id}/pods", pod)
        servers = parts.pods.by_key
        await self.at(None, lambda: key in servers and servers[key].ready)
        return servers[key].node[-1]

    @property
    def jobs_path(self):
        return f"/apis/batch/v1/namespaces/{self.batch}/jobs"

    def submit(self, name, pods, **more):
        self.kube.post(self.jobs_path, job(name, pods, self.id, **more))

    def batch_pods(self):
        pods = self.kube.get(f"/api/v1/namespaces/{self.batch}/pods")["items"]
        return [pod for pod in pods if pod["status"]["phase"] in ("Pending", "Running")]

    def batch_places(self):
        """A node's letter for each running pod, and `-` for each that the scheduler turns down."""

        def place(pod):
            if pod["status"]["phase"] == "Running":
                return pod["spec"]["nodeName"][-1]
            reasons = [each.get("reason") for each in pod["status"].get("conditions", ())]
            return "-" if "Unschedulable" in reasons else "?"

        return "".join(sorted(map(place, self.batch_pods())))

    def batch_nodes(self):
        """Of running pods alone. A Job waits 10 s or more before it replaces an evicted one."""
        return self.batch_places().strip("-?")

    def freeze(self, pod, frozen=True):
        """A frozen pod takes its time to end."""
        path = "/api/v1/namespaces/{namespace}/pods/{name}".format_map(pod["metadata"])
        self.kube.patch(path, {"metadata": {"annotations": {FROZEN: str(frozen).lower()}}})

    def node(self, name):
        return self.kube.get(f"/api/v1/nodes/{self.id}-{name}")

    def change_node(self, name, patch):
        self.kube.patch(f"/api/v1/nodes/{self.id}-{name}", patch)

    def states(self):
        """Each node's taints and labels of ours, in short."""

        def state(node):
            taints = [f"!{taint['key']}" for taint in node["spec"].get("taints", ())]
            labels = node["metadata"]["labels"]
            words = [*sorted(taints), *(key for key in labels if key.endswith(("kept", "closed")))]
            words += [labels.get("hubslice/batch", "")]
            return " ".join(words).replace("hubslice/", "").strip()

        nodes = self.kube.get("/api/v1/nodes", labelSelector=f"pool={self.id}")["items"]
        return [state(each) for each in nodes]
