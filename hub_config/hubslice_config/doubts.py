"""What a hub can run with, but is unlikely to be meant."""

from collections.abc import Collection, Iterator
from typing import Any

from .catalog import Catalog, Template
from .fields import Size, nearest
from .findings import Problem
from .gpu_requests import GpuRequest, gpu_request
from .quantities import GIB, format_bytes, format_cores
from .spawner_settings import FORMER_SETTINGS, SETTINGS

_MISSPELT = 0.75  # among so many names, a looser match finds something for any word


def unknown_settings(
    catalog: Catalog, own_settings: Collection[str]
) -> Iterator[tuple[Problem, bool]]:
    """Keys of `kubespawner_override`, each with whether it looks like a misspelling."""
    known = sorted(SETTINGS.union(own_settings))
    accepted = FORMER_SETTINGS.union(known)
    for name, template in catalog.templates.items():
        for key in template.kubespawner_override:
            if key not in accepted:
                guess = nearest(key, known, _MISSPELT)
                hint = f"; did you mean {guess!r}?" if guess else ", so only a subclass can use it"
                path = ("templates", name, "kubespawner_override", key)
                yield (path, f"KubeSpawner has no setting {key!r}{hint}"), bool(guess)


def small_for_vgpu(catalog: Catalog) -> Iterator[Problem]:
    """A vGPU's memory is filled through the host's, and each compute slice is fed by a core."""
    for name, template in catalog.templates.items():
        if not (gpu := _vgpu_of(catalog, template)):
            continue
        memory, needed = _usable(template.memory), gpu.count * (gpu.memory_gb or 0)
        if memory and memory <= needed * GIB:
            advice = f"{format_bytes(memory)} is no more than the {needed} GB of its vGPU"
            yield ("templates", name, "memory"), f"{advice}; give it over {needed}Gi"
        cores = _usable(template.cpu)
        slices = gpu.count * int(gpu.profile.partition("g")[0]) if gpu.profile else 0
        if cores and cores < slices:
            advice = f"{format_cores(cores)} is less than one for each compute slice of its vGPU"
            yield ("templates", name, "cpu"), f"{advice}; give it at least {slices}"


def _vgpu_of(catalog: Catalog, template: Template) -> GpuRequest | None:
    pool = catalog.pools.get(template.pool or "")
    if not (pool and pool.gpu and pool.gpu.mig == "vgpu"):
        return None
    try:
        return gpu_request(template, pool)
    except ValueError:  # an error already
        return None


def _usable(size: Size[Any] | None) -> Any:
    return size and (size.default or size.min or size.limit or size.guarantee)
