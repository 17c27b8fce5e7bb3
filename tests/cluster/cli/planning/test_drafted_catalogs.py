"""Drafted catalogs on the real scheduler, and advice from a real hub."""

import asyncio
import json

import pytest
import yaml

from hubslice_cli.demo.pools import fixed_nodes
from hubslice_cli.local.nodes import add_node, node
from hubslice_cli.planning.presets import PRESETS
from hubslice_config.gpu_requests import gpu_request
from tests.support.hubs import eventually, running_hub, with_hubslice
from tests.support.planning import (
    DOMINO,
    GPU,
    daemon_pod,
    gpu_node,
    hubslice,
    reported_nodes,
    sound,
)
from tests.support.profiles import manifest

pytestmark = pytest.mark.any_hub
PODS = "/api/v1/namespaces/default/pods"
GPU_TAINT = [{"key": GPU, "value": "present", "effect": "NoSchedule"}]
DAEMON_SET = {
    "apiVersion": "apps/v1",
    "kind": "DaemonSet",
    "spec": {
        "selector": {"matchLabels": {"app": "agent"}},
        "template": {
            "metadata": {"labels": {"app": "agent"}},
            "spec": {"containers": [{"name": "main", "image": "agent"}]},
        },
    },
}


class Cluster:
    def __init__(self, plane, make_spawner):
        self.api, self._make_spawner, self._made = plane.api, make_spawner, 0

    def add(self, nodes, daemon_cpu, daemon_memory):
        """No controller runs DaemonSets here, so their pods are made by hand."""
        owner = self.api.apply("/apis/apps/v1/namespaces/default/daemonsets/agent", DAEMON_SET)
        for each in nodes:
            add_node(self.api, each)
            pod = daemon_pod(each["metadata"]["name"], daemon_cpu, daemon_memory)
            pod["metadata"]["ownerReferences"][0]["uid"] = owner["metadata"]["uid"]
            self.api.post(PODS, pod)

    async def start(self, catalog, counts, groups=()):
        """Makes each template's pods with the real spawner, and waits until all have a node."""
        for template, count in counts.items():
            spawner = self._make_spawner(yaml.safe_load(catalog), groups)
            pod = await manifest(spawner, profile=template)
            for _ in range(count):
                self._made += 1
                pod["metadata"]["name"] = f"notebook-{self._made}"
                pod["metadata"]["annotations"]["local.hubslice/frozen"] = "true"
                self.api.post(PODS, pod)
        eventually(lambda: not self.api.get(PODS, fieldSelector="spec.nodeName=")["items"], 60)
        pods = self.api.get(PODS, labelSelector="component=singleuser-server")["items"]
        return [pod["spec"]["nodeName"] for pod in pods]

    def stop_notebooks(self):
        self.api.delete(PODS, labelSelector="component=singleuser-server", gracePeriodSeconds=0)


@pytest.fixture
def cluster(plane, make_spawner):
    yield Cluster(plane, make_spawner)
    plane.api.delete(PODS, gracePeriodSeconds=0)
    plane.api.delete("/api/v1/nodes")


def machine(name, cores, gib, labels, resources):
    """Its kubelet keeps 250m of its cores, and 1.5 GiB and a twentieth of its memory."""
    cpu, memory = f"{cores * 1000 - 250}m", f"{int(gib * 1024 * 0.95) - 1536}Mi"
    taints = GPU_TAINT if resources else []
    return node(name, cpu=cpu, memory=memory, labels=labels, resources=resources, taints=taints)


@pytest.mark.parametrize("name", PRESETS)
async def test_a_preset_holds_its_load_at_once(cluster, name):
    preset = PRESETS[name]
    machines = [
        machine(f"{p.name}-{i}", p.cores, p.memory_gib, p.labels, {GPU: 1} if p.vgpu else {})
        for p in preset.node_pools
        for i in range(p.nodes)
    ]
    cluster.add(machines, "600m", "1536Mi")

    hosts = await cluster.start(hubslice("init", "--preset", name).stdout, preset.load)
    assert len(hosts) == sum(preset.load.values())
    assert all(hosts.count(host) == 1 for host in hosts if host.startswith("gpu"))


async def test_a_plans_nodes_hold_its_workload(cluster, tmp_path):
    wanted = {"1g.10gb": 9, "2g.20gb": 1, "3g.40gb": 2, "7g.80gb": 1}
    shapes = {
        "plain": {"cpu": 32, "memory": "128Gi"},
        "a100": {"cpu": 32, "memory": "256Gi", "gpus": 2, "model": "A100-80GB"},
    }
    workload = DOMINO + yaml.safe_dump({"slices": {"A100-80GB": wanted}, "nodes": shapes})
    catalog, config = tmp_path / "hubslice.yaml", tmp_path / "mig.yaml"
    files = ["--write-catalog", catalog, "--write-mig-config", config]
    plan = json.loads(hubslice("plan", "-", "--json", *files, input=workload).stdout)
    config_map = yaml.safe_load(config.read_text())
    cluster.api.post("/api/v1/namespaces/default/configmaps?dryRun=All", config_map)

    counts = {each["pool"]: each["nodes"] for each in plan["nodes"]}
    machines = [machine(f"cpu-{i}", 32, 128, {"pool": "cpu"}, {}) for i in range(counts["cpu"])]
    for i in range(counts["training"]):
        machines.append(machine(f"training-{i}", 32, 256, {"pool": "training"}, {GPU: 2}))
    layouts = yaml.safe_load(config_map["data"]["config.yaml"])["mig-configs"]
    for label, count in plan["mig"][0]["node_labels"].items():
        offered = {}
        for entry in layouts[label]:
            for size, each in entry["mig-devices"].items():
                cards, key = 2 if entry["devices"] == "all" else 1, f"nvidia.com/mig-{size}"
                offered[key] = offered.get(key, 0) + each * cards
        for i in range(count):
            machines.append(machine(f"{label}-{i}", 32, 256, {"pool": "a100-80gb"}, offered))
    cluster.add(machines, "600m", "1536Mi")

    load = {"workspace": 10, "service": 15, "training": 3}
    load |= {f"a100-80gb-{size}": count for size, count in wanted.items()}
    assert len(await cluster.start(catalog.read_text(), load, ["team-1"])) == sum(load.values())


async def test_templates_from_a_cluster_fit_it_beside_its_daemonsets(cluster, plane, tmp_path):
    gke = {"cloud.google.com/gke-nodepool": "l4", "cloud.google.com/gke-accelerator": "nvidia-l4"}
    nodes = [*reported_nodes(), *fixed_nodes(), gpu_node("gke", "", "gpu=2", gke, taints=GPU_TAINT)]
    cluster.add(nodes, "2100m", "5Gi")  # more than is assumed where pods are not known
    command = ("init", "--from-cluster", "--kubeconfig", plane.kubeconfig)
    text = (await asyncio.to_thread(hubslice, *command)).stdout
    catalog, path = sound(text), tmp_path / "hubslice.yaml"
    path.write_text(text)

    check = ("check", path, "--cluster", "--kubeconfig", plane.kubeconfig)
    # Not as the hub of another test, whose namespace may have a quota.
    checked = await asyncio.to_thread(hubslice, *check, "--service-account", "none")
    assert checked.exit_code == 0, checked.stderr
    assert "\n  line " not in checked.stderr  # a warning about a pool or a template

    every_gpu, others = {}, []
    for name, template in catalog.templates.items():
        pool = catalog.pool_of(template)
        gpu = gpu_request(template, pool)
        if gpu and gpu.count == 1:
            own = [n for n in nodes if pool.labels.items() <= n["metadata"]["labels"].items()]
            units = sum(int(n["status"]["allocatable"].get(gpu.resource, 0)) for n in own)
            every_gpu[name] = min(units, 20)  # one node has 128, and room for 100 pods
        else:
            others.append(name)
    hosts = await cluster.start(text, every_gpu)
    assert set(hosts) == {n["metadata"]["name"] for n in nodes} - {"cpu-1", "cpu-2"}
    for name in others:
        cluster.stop_notebooks()
        assert len(await cluster.start(text, {name: 1})) == 1


def test_a_kubeconfig_that_falls_short_is_explained(cluster, plane, tmp_path, monkeypatch):
    cluster.add([node("only")], "1", "1Gi")
    may_list = [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]

    def init(kubeconfig):
        monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
        return hubslice("init", "--from-cluster")

    nodes_only = plane.kubeconfig_for("nodes-only", "default", rules=[], cluster_rules=may_list)
    result = eventually(lambda: (result := init(nodes_only)).exit_code == 0 and result)
    assert "You may not list pods" in result.stderr
    assert sound(result.stdout).templates
    nothing = plane.kubeconfig_for("nothing", "default", rules=[], cluster_rules=[])
    assert "HTTP 403" in init(nothing).stderr
    assert "cannot use the kubeconfig" in init(tmp_path / "absent").stderr


def test_advice_from_a_real_hub(cluster, plane, tmp_path, monkeypatch):
    offers = "mig-1g.10gb=1 mig-3g.40gb=1"
    for each in (gpu_node("a100", "gpu.count=1", offers, {"pool": "a100"}), node("idle")):
        add_node(plane.api, each)
    (tmp_path / "nodes.json").write_text(json.dumps(plane.api.get("/api/v1/nodes")))
    catalog = tmp_path / "hubslice.yaml"
    catalog.write_text("""
pools:
  a100: {labels: {pool: a100}, gpu: {model: A100-80GB, mig: mixed}}
  idle: {labels: {kubernetes.io/hostname: idle}}
templates:
  slice: {pool: a100, cpu: 1, memory: 1Gi, gpu: {mig: 1g.10gb}}
""")
    monkeypatch.setattr("hubslice_cli.hub_client._PAGE", 1)
    with running_hub(plane, tmp_path, with_hubslice(str(catalog))) as hub:

        def plan(*options, token=hub.local.admin_token):
            env = {"JUPYTERHUB_API_TOKEN": token}
            return hubslice("plan", "--hub", f"{hub.url}/hub/home", *options, env=env)

        ann, bob, cat = hub.user(), hub.user(), hub.user()
        assert "no advice" in plan().stdout
        hub.run(ann, "slice")
        hub.stop(ann)
        eventually(lambda: hub.templates(ann)["slice"]["free"] == 1)
        hub.run(ann, "slice")
        for user in (bob, bob, cat):
            assert not hub.start(user, "slice").is_success
        eventually(
            lambda: len(hub.client.get("/hubslice/interventions").json()["interventions"]) > 2
        )

        files = ["--nodes", tmp_path / "nodes.json", "--write-mig-config", tmp_path / "mig.yaml"]
        a100, idle = json.loads(plan("--json", "--catalog", catalog, *files).stdout)["pools"]
        assert (a100["verdict"], a100["turned_away"]) == ("repartition", 2)
        assert a100["mig"]["better"]["layouts"] == [{"cards": 1, "slices": {"1g.10gb": 3}}]
        assert "{1g.10gb: 3}" in (tmp_path / "mig.yaml").read_text()
        assert idle["verdict"] == "shrink"
        assert "a100: repartition. 2 starts found no room." in plan().stdout
        assert "must be an admin's" in plan(token=hub.token(ann)).stderr
