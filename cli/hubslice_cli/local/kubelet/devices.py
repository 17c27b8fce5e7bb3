"""Describes the GPUs that a container is given, from its request and its node's NVIDIA labels."""

import re
from typing import TypedDict

from hubslice_cli.local.kube_api import Object

_MIB = 2**20
_UNLABELLED_CARD_MIB = 16 * 1024


class Device(TypedDict):
    card: str
    mig_profile: str | None
    memory: int  # bytes: of the slice, if it is one


def devices_for(container: Object, node: Object) -> list[Device]:
    labels = node.get("metadata", {}).get("labels", {})
    devices: list[Device] = []
    for resource, amount in container.get("resources", {}).get("limits", {}).items():
        if resource.startswith("nvidia.com/"):
            name = resource.removesuffix(".shared")  # label keys never carry the suffix
            count = int(amount)
            if int(labels.get(f"{name}.replicas", 1)) > 1:
                count = min(count, 1)  # several time-shares are still one card
            devices += [_describe(name, labels)] * count
    return devices


def _describe(resource: str, labels: dict[str, str]) -> Device:
    product = labels.get("nvidia.com/gpu.product", "NVIDIA-GPU").removesuffix("-SHARED")
    card, _, profile = product.partition("-MIG-")  # the `single` strategy names the slice here
    if resource.startswith("nvidia.com/mig-"):
        profile = resource.removeprefix("nvidia.com/mig-")
    nominal = re.search(r"(\d+)gb", profile)
    unlabelled = int(nominal[1]) * 1024 if nominal else _UNLABELLED_CARD_MIB
    return {
        "card": card.replace("-", " ", 1),  # the label has a hyphen for the space after the brand
        "mig_profile": profile or None,
        "memory": int(labels.get(f"{resource}.memory", unlabelled)) * _MIB,
    }
