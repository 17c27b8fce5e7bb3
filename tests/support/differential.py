"""Predict how many pods fit a seeded random cluster, then let the real scheduler place them."""

import asyncio
import random
import time
from contextlib import asynccontextmanager

import msgspec
from kubernetes_asyncio.config import new_client_from_config

from hubslice_cli.local.kube_api import KubeApiError
from hubslice_cli.local.nodes import add_node, node
from hubslice_config import Catalog
from hubslice_spawner.cluster.objects import PodSpec
from hubslice_spawner.store.database import Database
from tests.support.hubs import eventually, filler_pod
from tests.support.stand_ins import open_parts

GPU, SLICE = "nvidia.com/gpu", "nvidia.com/mig-1g.10gb"
OURS, THEIRS = "/api/v1/namespaces/ours", "/api/v1/namespaces/theirs"
PRIORITIES = {"placeholder": -10, "notebook": 5, "polite": 5, "system": 1000}
TAINTS = [
    {"key": "dedicated", "value": "users", "effect": "NoSchedule"},
    {"key": "dedicated", "value": "batch", "effect": "NoExecute"},
    {"key": GPU, "value": "present", "effect": "NoSchedule"},
    {"key": "ToBeDeletedByClusterAutoscaler", "value": "1", "effect": "NoSchedule"},
    {"key": "spot", "effect": "PreferNoSchedule"},
]
TOLERATIONS = [
    {"key": "dedicated", "value": "users"},
    {"key": "dedicated", "operator": "Exists", "effect": "NoSchedule"},
    {"key": "dedicated", "operator": "Exists"},
    {"key": GPU, "operator": "Exists"},
    {"operator": "Exists"},
]
REQUIREMENTS = [
    {"key": "zone", "operator": "In", "values": ["a", "b"]},
    {"key": "zone", "operator": "NotIn", "values": ["a"]},
    {"key": "zone", "operator": "Exists"},
    {"key": "fast", "operator": "DoesNotExist"},
    {"key": "generation", "operator": "Gt", "values": ["1"]},
    {"key": "generation", "operator": "Lt", "values": ["4"]},
]
BOUNDS = [
    {"type": "Container", "default": {"cpu": "4"}, "defaultRequest": {"cpu": "1"}},
    {"type": "Container", "defaultRequest": {"memory": "1Gi"}, "default": {"memory": "8Gi"}},
    {"type": "Container", "max": {"cpu": "3"}},
    {"type": "Container", "min": {"memory": "600Mi"}},
    {"type": "Container", "maxLimitRequestRatio": {"cpu": "1500m"}},
    {"type": "Pod", "max": {"memory": "7Gi"}},
]
HARD = [
    {"requests.cpu": "9"},
    {"limits.memory": "24Gi"},
    {"memory": "20Gi", "pods": "6"},
    {f"requests.{GPU}": "3", f"requests.{SLICE}": "2"},
    {f"limits.{GPU}": "1", "count/pods": "5"},
]
SCOPES = [
    {},
    {},
    {"scopes": ["NotTerminating"]},
    {"scopes": ["Terminating"]},
    {
        "scopeSelector": {
            "matchExpressions": [
                {"scopeName": "PriorityClass", "operator": "In", "values": ["notebook"]}
            ]
        }
    },
]


def some(rng, options, chance):
    return [option for option in options if rng.random() < chance]


def random_node(rng, name):
    labels = {"pool": rng.choice("xxy"), "generation": rng.choice("12345")}
    labels |= dict(some(rng, [("zone", rng.choice("abc")), ("fast", "")], 0.6))
    made = node(
        name,
        cpu=rng.choice(["3920m", "7910m", "16", "32"]),
        memory=rng.choice(["15G", "31696348Ki", "64Gi"]),
        pods=rng.choice([3, 6, 12]),
        labels=labels,
        resources={GPU: rng.choice([0, 2, 4, 8]), SLICE: rng.choice([0, 3, 7])},
        taints=some(rng, TAINTS, 0.1),
    )
    made["spec"]["unschedulable"] = rng.random() < 0.1
    if rng.random() < 0.1:
        made["status"]["conditions"][0]["status"] = rng.choice(["False", "Unknown"])
    return made


def random_spec(rng):
    def container(name, gpus=()):
        sizes = {"cpu": rng.choice(["250m", "1", "2", "3"]), "memory": rng.choice(["500M", "4Gi"])}
        stated = dict(some(rng, sizes.items(), 0.85))
        resources = rng.choice(
            [
                {"requests": stated, "limits": dict(stated)},
                {"requests": stated, "limits": dict(stated)},
                {"limits": stated},
                {"requests": stated, "limits": {}},
                {"requests": stated, "limits": {"cpu": "4"}},
            ]
        )
        resources["limits"] |= {gpu: rng.choice(["1", "1", "2"]) for gpu in gpus}
        return {"name": name, "image": "any", "resources": resources}

    sidecar = container("sidecar") | {"restartPolicy": "Always"}
    inits = some(rng, [container("before"), sidecar, container("after")], 0.2)
    containers = [container("main", some(rng, [rng.choice([GPU, SLICE])], 0.6))]
    return {
        "containers": containers + some(rng, [container("beside")], 0.15),
        "initContainers": inits,
        "terminationGracePeriodSeconds": 0,
    } | dict(some(rng, [("runtimeClassName", "sandbox")], 0.1))


def random_notebook(rng):
    spec = random_spec(rng) | {"tolerations": some(rng, TOLERATIONS, 0.2)}
    spec |= dict(some(rng, [("nodeSelector", {"pool": "x"})], 0.4))
    spec |= dict(some(rng, [("priorityClassName", rng.choice(["notebook", "polite"]))], 0.4))
    if rng.random() < 0.4:
        terms = [
            {"matchExpressions": rng.sample(REQUIREMENTS, rng.randint(1, 2))}
            for _ in range(rng.randint(1, 2))
        ]
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        spec["affinity"] = {"nodeAffinity": required}
    return spec


def build_cluster(api, rng, seed):
    for resource in (f"{OURS}/pods", f"{THEIRS}/pods"):
        api.delete(resource, gracePeriodSeconds=0)
    for resource in (f"{OURS}/resourcequotas", f"{OURS}/limitranges", "/api/v1/nodes"):
        api.delete(resource)
    names = [f"n{seed}-{number}" for number in range(rng.randint(2, 6))]
    for name in names:
        add_node(api, random_node(rng, name))
    for number in range(rng.randint(0, 3 * len(names))):
        fate = rng.choice(["runs"] * 5 + ["Succeeded", "Failed", "terminates"])
        priority = rng.choice(["", "placeholder", "placeholder", "system"])
        spec = random_spec(rng) | {"nodeName": rng.choice(names), "priorityClassName": priority}
        if fate == "terminates":  # and stays so, which a victim of preemption would not
            spec["priorityClassName"] = "system"
        metadata = {"name": f"p{number}", "annotations": {"local.hubslice/frozen": "true"}}
        api.post(f"{THEIRS}/pods", {"metadata": metadata, "spec": spec})
        if fate == "terminates":
            api.delete(f"{THEIRS}/pods/p{number}", gracePeriodSeconds=600)
        elif fate != "runs":
            api.patch(f"{THEIRS}/pods/p{number}/status", {"status": {"phase": fate}})

    # A watch that has seen these two has seen all of the above. The pod takes the only slot.
    marker = f"marker.example/seed-{seed}"
    add_node(api, node("marker", pods=1, resources={marker: 2}))
    placement = {"nodeName": "marker", "priorityClassName": "system"}
    api.post(f"{THEIRS}/pods", filler_pod("marker", {marker: 1}, **placement))
    return marker


def add_namespace_rules(api, rng):
    if rng.random() < 0.25:
        spec = {"limits": [rng.choice(BOUNDS)]}
        api.post(f"{OURS}/limitranges", {"metadata": {"name": "bounds"}, "spec": spec})
    if rng.random() < 0.25:
        hard = rng.choice(HARD)
        scope = {} if any("/" in key for key in hard) else rng.choice(SCOPES)
        quota = {"metadata": {"name": "share"}, "spec": {"hard": hard} | scope}
        api.post(f"{OURS}/resourcequotas", quota)
        eventually(lambda: api.get(f"{OURS}/resourcequotas/share")["status"].get("used"))


def place_until_full(api, spec):
    """Create pods one by one, until the API server or the scheduler refuses one."""
    for placed in range(1000):
        metadata = {"name": f"nb{placed}", "annotations": {"local.hubslice/frozen": "true"}}
        try:
            api.post(f"{OURS}/pods", {"metadata": metadata, "spec": spec})
        except KubeApiError as error:
            if error.status not in (403, 422):
                raise
            return placed
        if not _gets_a_node(api, f"{OURS}/pods/nb{placed}"):
            return placed
    raise AssertionError("the cluster never filled")


def _gets_a_node(api, path):
    refused_at, deadline = None, time.monotonic() + 60
    while time.monotonic() < deadline:
        pod = api.get(path)
        if pod["spec"].get("nodeName"):
            return True
        if pod["status"].get("conditions") and not pod["status"].get("nominatedNodeName"):
            refused_at = refused_at or time.monotonic()
            if time.monotonic() > refused_at + 0.3:
                return False
        else:
            refused_at = None
        time.sleep(0.005)
    raise AssertionError(f"the scheduler gave no verdict on {path}")


@asynccontextmanager
async def viewing(plane, namespace):
    async with await new_client_from_config(str(plane.kubeconfig)) as client:
        database = Database("sqlite://", {})
        parts = await open_parts(Catalog(), database, lambda: int(time.time()), namespace, client)
        parts.pods.follow(namespace, "singleuser-server")
        try:
            assert await parts.changes.until(lambda: parts.view.knows_capacity, None, 30)
            yield parts
        finally:
            await parts.tasks.cancel_all()
            await database.close()


def predict(parts, spec):
    return parts.capacity.availability(parts.rules.effective_pod(msgspec.convert(spec, PodSpec)))


def prepare(plane):
    for namespace in ("ours", "theirs"):
        plane.create_namespace(namespace)
    for name, value in PRIORITIES.items():
        policy = "Never" if name == "polite" else "PreemptLowerPriority"
        body = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": value}
        path = f"/apis/scheduling.k8s.io/v1/priorityclasses/{name}"
        plane.api.apply(path, body | {"preemptionPolicy": policy})
    sandbox = {"handler": "sandbox", "overhead": {"podFixed": {"cpu": "500m", "memory": "1Gi"}}}
    kind = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass"}
    plane.api.apply("/apis/node.k8s.io/v1/runtimeclasses/sandbox", kind | sandbox)


async def compare(plane, seeds):
    """Yield `(seed, predicted, placed)`. One view follows all the clusters, by its watches."""
    prepare(plane)
    async with viewing(plane, "ours") as parts:
        for seed in seeds:
            rng = random.Random(seed)
            marker = await asyncio.to_thread(build_cluster, plane.api, rng, seed)
            two = filler_pod("two", {marker: 2})["spec"]
            assert await parts.changes.until(
                lambda two=two: "has 2 of these" in predict(parts, two).cause, None, 30
            )
            await asyncio.to_thread(add_namespace_rules, plane.api, rng)
            await asyncio.sleep(0.2)  # for their watches
            spec = random_notebook(rng)
            predicted = predict(parts, spec).free
            yield seed, predicted, await asyncio.to_thread(place_until_full, plane.api, spec)
