"""What a hub can run with, but is unlikely to be meant."""

from collections.abc import Collection, Iterator
from typing import Any

from .catalog import Catalog, Template
from .fields import Size, nearest
from .findings import Problem
from .gpu_requests import GpuRequest, gpu_request
from .quantities import GIB, format_bytes, format_cores
from .spawner_settings import FORMER_SETTINGS, SETTINGS
from .validation import Gaps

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


def gpu_doubts(catalog: Catalog, gaps: Gaps) -> Iterator[Problem]:
    for name, template in catalog.templates.items():
        if gaps.touch("templates", name, "gpu"):
            continue
        pool = catalog.pools.get(template.pool or "")
        try:
            gpu = gpu_request(template, pool)
        except ValueError:  # an error already
            continue
        doubts = list(_idle_in_vain(template, gpu))
        if gpu and pool and pool.gpu and pool.gpu.mig == "vgpu":
            doubts += _small_for_vgpu(template, gpu)
        yield from ((("templates", name, key), doubt) for key, doubt in doubts)


def _small_for_vgpu(template: Template, gpu: GpuRequest) -> Iterator[tuple[str, str]]:
    """A vGPU's memory is filled through the host's, and each compute slice is fed by a core."""
    memory, needed = _usable(template.memory), gpu.count * (gpu.memory_gb or 0)
    if memory and memory <= needed * GIB:
        advice = f"{format_bytes(memory)} is no more than the {needed} GB of its vGPU"
        yield "memory", f"{advice}; give it over {needed}Gi"
    cores = _usable(template.cpu)
    slices = gpu.count * int(gpu.profile.partition("g")[0]) if gpu.profile else 0
    if cores and cores < slices:
        advice = f"{format_cores(cores)} is less than one for each compute slice of its vGPU"
        yield "cpu", f"{advice}; give it at least {slices}"


def _idle_in_vain(template: Template, gpu: GpuRequest | None) -> Iterator[tuple[str, str]]:
    """A GPU figure that is missing never counts as idle."""
    if template.idle is None:
        return
    if gpu is None:
        yield "idle", "has no effect: this template has no gpu"
    elif gpu.shared:
        yield "idle", "has no effect on a time-shared card, whose figures include others' work"
    elif not gpu.resource.startswith("nvidia.com/"):
        yield "idle", "has no effect: only NVIDIA GPUs are measured"


def _usable(size: Size[Any] | None) -> Any:
    return size and (size.default or size.min or size.limit or size.guarantee)
