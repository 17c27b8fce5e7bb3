"""What a template's GPU comes to on its pool: a resource, a count and a share of a card."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from .catalog import Pool, PoolGpu, Template
from .gpu_facts import GpuModel, canonical_mig, find_model, mig_memory_gb, mig_share, vgpu_size

MIG_PREFIX = "nvidia.com/mig-"
OTHER_MAKES = ("amd.com/gpu", "gpu.intel.com/i915", "gpu.intel.com/xe", "habana.ai/gaudi")

NodeTerms = tuple[dict[str, Any], ...]


@dataclass(frozen=True)
class GpuRequest:
    resource: str
    count: int
    share: Fraction
    """Cards for each unit of the resource."""
    unit_label: str
    profile: str | None = None
    """The MIG size, if it is a slice."""
    memory_gb: int | None = None
    """Of one device, as its name gives it."""
    shared: bool = False
    replicas: int = 1
    """Time-shares of each device."""
    node_terms: NodeTerms = field(default=(), compare=False)
    """Alternatives of which a node must meet one, where the resource does not tell the size."""

    @property
    def cards(self) -> Fraction:
        return self.count * self.share

    @property
    def label(self) -> str:
        return self.unit_label if self.count == 1 else f"{self.count} \u00d7 {self.unit_label}"


def gpu_request(template: Template, pool: Pool | None) -> GpuRequest | None:
    """Raises ValueError where the pool cannot give what the template asks for."""
    wanted = template.gpu
    if wanted is None or wanted.count == 0:
        return None
    if pool is None:
        resource = MIG_PREFIX + wanted.mig if wanted.mig else PoolGpu().resource
        return _by_name(resource, wanted.count)
    offered = pool.gpu
    if offered is None:
        raise ValueError(f"pool {template.pool!r} has no gpu section")

    model = find_model(offered.model)
    resource, size = offered.resource, offered.profile or wanted.mig
    share = offered.share or Fraction(1)
    terms: NodeTerms = ()
    if wanted.mig:
        if offered.mig is None:
            raise ValueError(f"pool {template.pool!r} has whole cards: it sets no gpu.mig")
        share = mig_share(wanted.mig, model)
        if offered.profile and (
            share != offered.share
            or (offered.mig == "single" and canonical_mig(offered.profile) != wanted.mig)
        ):
            raise ValueError(f"pool {template.pool!r} offers {offered.profile}, not {wanted.mig}")
        if offered.mig == "mixed":
            resource = MIG_PREFIX + wanted.mig
        elif offered.mig == "single" and model and not offered.profile:
            terms = _nodes_sliced_as(wanted.mig, model)
    elif offered.mig == "single" and not offered.profile:
        raise ValueError(f"pool {template.pool!r} offers slices: name one, as in mig: 1g.10gb")

    name = model.name if model else offered.model
    words = [name, "vGPU"] if offered.mig == "vgpu" else [name or "GPU"]
    label = " ".join(filter(None, [*words, size]))
    if offered.replicas > 1:
        label += f", shared by up to {offered.replicas}"
    if offered.renamed:
        resource += ".shared"
    profile, memory = wanted.mig, model.memory_gb if model else None
    if offered.profile and offered.mig == "vgpu":
        profile, memory = vgpu_size(offered.profile)
    elif offered.profile:
        profile = canonical_mig(offered.profile)
    elif offered.mig == "vgpu":
        memory = None
    return GpuRequest(
        resource,
        wanted.count,
        share / offered.replicas,
        label,
        profile,
        mig_memory_gb(profile) if profile else memory,
        shared=offered.replicas > 1,
        replicas=offered.replicas,
        node_terms=terms,
    )


def gpus_in(requests: Mapping[str, int], declared: GpuRequest | None) -> list[GpuRequest]:
    """The GPUs among a pod's requests. Hooks may have changed what the template declared."""
    found = []
    for resource, count in requests.items():
        if declared and resource == declared.resource:
            found.append(replace(declared, count=count))
        elif request := _by_name(resource, count):
            found.append(request)
    return [request for request in found if request.count]


def looks_like_a_gpu(resource: str) -> bool:
    """Such as `aliyun.com/gpu-mem`, or a card that the device plugin offers as `nvidia.com/t4`."""
    maker, _, name = resource.partition("/")
    return "gpu" in resource or (maker == "nvidia.com" and find_model(name) is not None)


def _by_name(resource: str, count: int) -> GpuRequest | None:
    """The most that a resource can stand for, going by its name alone."""
    name = resource.removesuffix(".shared")
    shared = "" if name == resource else ", shared"
    if name.startswith(MIG_PREFIX):
        profile = name.removeprefix(MIG_PREFIX)
        share, memory = Fraction(1), None
        with suppress(ValueError):
            share, memory = mig_share(profile), mig_memory_gb(profile)
        label = f"MIG {profile}{shared}"
        return GpuRequest(resource, count, share, label, profile, memory, bool(shared))
    if name.endswith("/gpu") or name in OTHER_MAKES:
        return GpuRequest(resource, count, Fraction(1), f"GPU{shared}", shared=bool(shared))
    return None


def _nodes_sliced_as(profile: str, model: GpuModel) -> NodeTerms:
    """Under `single` every size is `nvidia.com/gpu`, so only node labels tell them apart."""

    def label(key: str, values: list[str], operator: str = "In") -> dict[str, Any]:
        return {"key": key, "operator": operator, "values": values}

    products = [
        name
        for product in model.products
        for vendor in ("NVIDIA-", "")
        for shared in ("", "-SHARED")
        if len(name := f"{vendor}{product}-MIG-{profile}{shared}") <= 63
    ]
    alternatives = (
        [label("nvidia.com/gpu.product", products)],
        [
            label("nvidia.com/mig.config", [f"all-{profile}"]),
            label("nvidia.com/mig.config.state", ["pending", "rebooting", "failed"], "NotIn"),
        ],
        [label("cloud.google.com/gke-gpu-partition-size", [profile])],
    )
    return tuple({"matchExpressions": expressions} for expressions in alternatives)
