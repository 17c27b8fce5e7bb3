"""What a node's own labels say of the GPUs that a pod gets there."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from .catalog import Catalog
from .gpu_facts import canonical_mig, find_model, mig_memory_gb, mig_share, vgpu_share, vgpu_size
from .gpu_requests import GpuRequest

_WHOLE = "nvidia.com/gpu"
_PRODUCT = f"{_WHOLE}.product"
_GKE_REPLICAS = "cloud.google.com/gke-max-shared-clients-per-gpu"
_GKE_SLICE = "cloud.google.com/gke-gpu-partition-size"
_SLICED = re.compile(r"(.*)-MIG-([^-]+)")

Labels = tuple[tuple[str, str], ...]


class NodeKind(NamedTuple):
    """Nodes on which a pod comes to the same charge."""

    pool: str | None = None
    """Where that is narrower than the pod's own."""
    gpu_labels: Labels = ()


def narrower_pools(catalog: Catalog, pool: str | None) -> list[str]:
    """Those that a pod of this pool, or of none, may land in. The most specific come first."""
    own = catalog.pools[pool].labels.items() if pool in catalog.pools else {}.items()
    within = {name: it for name, it in catalog.pools.items() if own < it.labels.items()}
    return sorted(within, key=lambda name: (-len(within[name].labels), not within[name].hours))


def host_among(catalog: Catalog, pools: list[str], labels: Mapping[str, str]) -> str | None:
    return next((it for it in pools if catalog.pools[it].labels.items() <= labels.items()), None)


def gpu_labels(resource: str, labels: Mapping[str, str], offered: int) -> Labels:
    """Those that tell the size of one unit of the resource, of which the node has `offered`."""
    plain, found = resource.removesuffix(".shared"), {}
    if plain == _WHOLE:
        found = {key: labels[key] for key in (_GKE_REPLICAS, _GKE_SLICE) if key in labels}
        if _SLICED.match(product := labels.get(_PRODUCT, "")) or vgpu_type(product):
            found[_PRODUCT] = product
    replicas, count = (_number(labels.get(f"{plain}.{what}")) for what in ("replicas", "count"))
    # More units than devices are shared by other means than NVIDIA's, which its label misses.
    if replicas and not (replicas == 1 and 0 < count < offered):
        found[f"{plain}.replicas"] = labels[f"{plain}.replicas"]
    return tuple(found.items())


def as_labelled(gpu: GpuRequest, labels: Labels) -> GpuRequest:
    """Where the labels are silent, the catalog's word stands."""
    said, plain = dict(labels), gpu.resource.removesuffix(".shared")
    device, profile, memory = gpu.share * gpu.replicas, gpu.profile, gpu.memory_gb
    name = re.sub(r", shared.*", "", gpu.unit_label)
    replicas = _number(said.get(f"{plain}.replicas")) or gpu.replicas
    if plain == _WHOLE:
        replicas = _number(said.get(_GKE_REPLICAS)) or replicas
        sliced = _SLICED.match(said.get(_PRODUCT, ""))
        with suppress(ValueError):  # no slice, or one that we do not know
            size = canonical_mig(sliced[2] if sliced else said.get(_GKE_SLICE, ""))
            if size != profile:
                device = mig_share(size, find_model(sliced[1]) if sliced else None)
                name, profile, memory = f"MIG {size}", size, mig_memory_gb(size)
        if (vgpu := vgpu_type(said.get(_PRODUCT, ""))) and vgpu_share(vgpu) != device:
            name, device, (profile, memory) = f"vGPU {vgpu}", vgpu_share(vgpu), vgpu_size(vgpu)
    if (replicas, profile, device / replicas) == (gpu.replicas, gpu.profile, gpu.share):
        return gpu
    return replace(
        gpu,
        share=device / replicas,
        unit_label=f"{name}, shared by up to {replicas}" if replicas > 1 else name,
        profile=profile,
        memory_gb=memory,
        shared=replicas > 1,
        replicas=replicas,
    )


def vgpu_type(product: str) -> str | None:
    """Such as `A100D-2-20C` of `GRID-A100D-2-20C`. None for any other product."""
    name = re.sub(r"(?i)^(grid|nvidia)-", "", product).removesuffix("-SHARED")
    with suppress(ValueError):
        return name if vgpu_share(name) else None
    return None


def _number(label: str | None) -> int:
    return int(label) if label and label.isdecimal() else 0
