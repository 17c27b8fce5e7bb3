"""What the tests of `hubslice plan` and `hubslice init` share."""

from typer.testing import CliRunner

from hubslice_cli.local.nodes import node
from hubslice_cli.main import app
from hubslice_config.loading import check_file

GPU = "nvidia.com/gpu"
DOMINO = """
teams: 5
people_per_team: 4
workspaces: {active: 0.5, cpu: 4, memory: 8Gi}
services: {per_team: 3, cpu: 4, memory: 16Gi}
training: {jobs_per_team_per_week: 3, gpus: 3}
"""


def hubslice(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)


def sound(text):
    """The catalog, which `hubslice check` must pass without a warning."""
    checked = check_file(text.encode())
    assert checked.errors + checked.warnings == []
    return checked.catalog


def gpu_node(name, labels="", offers="", other_labels=None, **fields):
    """`labels` and `offers` are `key=value` words, without the prefix `nvidia.com/`."""

    def parsed(words):
        return {f"nvidia.com/{key}": value for key, value in (w.split("=") for w in words.split())}

    fields = {"cpu": 32, "memory": "128Gi"} | fields
    resources = parsed(offers) | fields.pop("resources", {})
    return node(name, labels=parsed(labels) | (other_labels or {}), resources=resources, **fields)


def reported_nodes():
    """Real nodes, from issues of NVIDIA's and other projects, and from NVIDIA's documentation.

    The reports are partial. Names, any size of 32 cores and 128Gi, the names of the first one's
    two resources of its own, and what the last six have allocatable are made up.
    """
    h100, ampere = "NVIDIA-H100-80GB-HBM3", "gpu.family=ampere"
    balanced = " ".join(
        f"mig-{size}.count={count} mig-{size}.memory={mib} mig-{size}.replicas=1 "
        f"mig-{size}.product={h100}-MIG-{size} mig-{size}.sharing-strategy=none"
        for size, count, mib in [("1g.10gb", 2, 9984), ("2g.20gb", 1, 20096), ("3g.40gb", 1, 40320)]
    )
    return [
        gpu_node(
            "rke2-mixed",
            offers="gpu=2 mig-1g.10gb=6 mig-2g.20gb=4 mig-3g.40gb=0",
            resources={"site.example/gpu": 8, "site.example/gpu-memory": 640},
            cpu=64,
            memory="519659388Ki",
            pods=160,
        ),
        gpu_node("h100-balanced", offers="gpu=0 mig-1g.12gb=2 mig-2g.24gb=1 mig-3g.47gb=1"),
        gpu_node(
            "bottlerocket",
            offers="gpu=0 gpu.shared=128",
            cpu="191450m",
            memory="2095606484Ki",
            pods=100,
        ),
        gpu_node("time-sliced", offers="gpu=12", cpu="7910m", memory="31696348Ki", pods=29),
        gpu_node(
            "nvl-single",
            "gpu.product=NVIDIA-H100-NVL-MIG-1g.12gb gpu.memory=11008 gpu.multiprocessors=16 "
            "gpu.family=hopper gpu.replicas=1 gpu.slices.gi=1 gpu.slices.ci=1 mig.capable=true "
            "mig.config=all-1g.12gb mig.config.state=success mig.strategy=single",
            "gpu=7",
        ),
        gpu_node(
            "xe9680",
            f"gpu.product={h100} gpu.count=8 gpu.memory=81559 gpu.machine=PowerEdge-XE9680 "
            "gpu.mode=compute gpu.replicas=1 gpu.present=true mig.capable=true",
            "gpu=8",
        ),
        gpu_node(
            "a100-pcie",
            f"gpu.product=A100-PCIE-40GB gpu.memory=40536 {ampere} mig-1g.5gb.count=4 "
            "mig-1g.5gb.memory=4864 mig-1g.5gb.multiprocessors=14 mig-2g.10gb.count=2",
            "mig-1g.5gb=4 mig-2g.10gb=2",
        ),
        gpu_node(
            "r7525",
            f"mig.config=all-1g.5gb gpu.memory=4864 {ampere} gpu.sharing-strategy=none "
            "mig.capable=true",
            "gpu=7",
        ),
        gpu_node(
            "a30",
            "gpu.product=NVIDIA-A30 gpu.memory=24576 gpu.replicas=0 gpu.deploy.nvsm= "
            "mig.capable=true",
            "gpu=1",
        ),
        gpu_node(
            "h100-documented",
            f"gpu.product={h100} gpu.count=1 gpu.memory=81559 gpu.replicas=0 mig.strategy=mixed "
            f"mig.config=all-balanced mig.config.state=success {balanced}",
            "gpu=0 mig-1g.10gb=2 mig-2g.20gb=1 mig-3g.40gb=1",
        ),
    ]


def daemon_pod(node_name, cpu, memory, name="agent"):
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": name, "uid": name}
    resources = {"requests": {"cpu": cpu, "memory": memory}}
    return {
        "kind": "Pod",
        "metadata": {
            "name": f"{name}-{node_name}",
            "ownerReferences": [owner],
            "annotations": {"local.hubslice/frozen": "true"},
        },
        "spec": {
            "nodeName": node_name,
            "tolerations": [{"operator": "Exists"}],
            "containers": [{"name": "main", "image": "agent", "resources": resources}],
        },
    }
