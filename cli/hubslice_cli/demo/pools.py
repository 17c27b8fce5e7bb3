"""The demo's nodes, labelled as NVIDIA's GPU operator labels real ones."""

from hubslice_cli.local.kube_api import Object
from hubslice_cli.local.nodes import node

GPU = "nvidia.com/gpu"
AUTOSCALED_POOL = {"pool": "h100"}

_A100 = "NVIDIA-A100-SXM4-80GB"
# Four cards: seven of 1g, twice two of 2g beside one of 3g, and two of 3g.
_A100_SLICES = {  # profile: (count, MiB)
    "1g.10gb": (7, 9728),
    "2g.20gb": (4, 19968),
    "3g.40gb": (4, 40192),
}


def fixed_nodes() -> list[Object]:
    return [
        *(_cpu_node(f"cpu-{number}") for number in (1, 2)),
        _a100_node("a100-1"),
        *(_vgpu_node(f"vgpu-{number}") for number in (1, 2, 3)),
        _t4_node("t4-1"),
    ]


def autoscaled_node(name: str) -> Object:
    labels = _card_labels("NVIDIA-H100-80GB-HBM3", "hopper", count=1, mib=81559)
    labels |= AUTOSCALED_POOL | {"nvidia.com/mig.capable": "true"}
    return node(name, cpu="25750m", memory="228Gi", labels=labels, resources={GPU: 1})


def _cpu_node(name: str) -> Object:
    return node(name, cpu="15890m", memory="60Gi", labels={"pool": "cpu"})


def _a100_node(name: str) -> Object:
    labels = _card_labels(_A100, "ampere", count=4, mib=81920) | {
        "pool": "a100",
        f"{GPU}.replicas": "0",  # no card is left whole
        "nvidia.com/mig.capable": "true",
        "nvidia.com/mig.strategy": "mixed",
        "nvidia.com/mig.config": "custom",
        "nvidia.com/mig.config.state": "success",
    }
    resources = {GPU: 0}
    for profile, (count, mib) in _A100_SLICES.items():
        resource = f"nvidia.com/mig-{profile}"
        labels |= _resource_labels(resource, f"{_A100}-MIG-{profile}", count, mib)
        resources[resource] = count
    return node(name, cpu="127610m", memory="990Gi", labels=labels, resources=resources)


def _vgpu_node(name: str) -> Object:
    labels = _card_labels("GRID-A100D-2-20C", "ampere", count=1, mib=20480)
    labels |= {"pool": "vgpu", "nvidia.com/vgpu.present": "true"}
    return node(name, cpu="7910m", memory="30Gi", labels=labels, resources={GPU: 1})


def _t4_node(name: str) -> Object:
    cards, replicas = 2, 4
    labels = _card_labels("Tesla-T4-SHARED", "turing", count=cards, mib=15360) | {
        "pool": "t4",
        f"{GPU}.replicas": str(replicas),
        f"{GPU}.sharing-strategy": "time-slicing",
    }
    return node(
        name, cpu="31850m", memory="120Gi", labels=labels, resources={GPU: cards * replicas}
    )


def _card_labels(product: str, family: str, *, count: int, mib: int) -> dict[str, str]:
    return _resource_labels(GPU, product, count, mib) | {
        f"{GPU}.present": "true",
        f"{GPU}.family": family,
        "nvidia.com/mig.capable": "false",
    }


def _resource_labels(resource: str, product: str, count: int, mib: int) -> dict[str, str]:
    return {
        f"{resource}.product": product,
        f"{resource}.count": str(count),
        f"{resource}.memory": str(mib),
        f"{resource}.replicas": "1",
        f"{resource}.sharing-strategy": "none",
    }
