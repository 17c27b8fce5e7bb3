"""What a hub can run with, but is unlikely to be meant."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from .catalog import Catalog, Template
from .fields import Size, nearest
from .findings import Problem
from .gpu_requests import GpuRequest, gpu_request
from .node_kinds import narrower_pools
from .quantities import GIB, MIB, format_bytes, format_cores
from .spawner_settings import FORMER_SETTINGS, SETTINGS
from .validation import Gaps

_MISSPELT = 0.75  # among so many names, a looser match finds something for any word
_LEAST_MEMORY = 64 * MIB
_MOST_CORES = 499
_HUB_MEMORY = re.compile(r"[0-9.]+ ?[KMGT]")


def setting_warnings(
    catalog: Catalog, own_settings: Collection[str]
) -> Iterator[tuple[Problem, bool]]:
    """About `kubespawner_override`, each with whether it is surely a slip."""
    known = sorted(SETTINGS.union(own_settings))
    accepted = FORMER_SETTINGS.union(known)
    for name, template in catalog.templates.items():
        for key, value in template.kubespawner_override.items():
            path = ("templates", name, "kubespawner_override", key)
            if key not in accepted:
                guess = nearest(key, known, _MISSPELT)
                hint = f"; did you mean {guess!r}?" if guess else ", so only a subclass can use it"
                yield (path, f"KubeSpawner has no setting {key!r}{hint}"), bool(guess)
            elif key not in own_settings and (wanted := _other_form(key, value)):
                yield (path, f"KubeSpawner takes {wanted}, not {value!r:.60}"), True


def _other_form(setting: str, value: object) -> str:
    """Kubernetes' own `8Gi` and `500m` would fail every start."""
    if isinstance(value, str) and setting in ("cpu_guarantee", "cpu_limit"):
        return "a number without quotes, such as 0.5"
    if isinstance(value, str) and setting in ("mem_guarantee", "mem_limit"):
        return "" if _HUB_MEMORY.fullmatch(value) else "a number with K, M, G or T, such as 8G"
    return ""


def size_warnings(catalog: Catalog) -> Iterator[Problem]:
    """A unit that is wrong or missing."""
    for name, template in catalog.templates.items():
        cpu, memory = template.cpu, template.memory
        if (least := memory and (memory.limit or memory.min)) and least < _LEAST_MEMORY:
            warning = f"no notebook can start in {format_bytes(least)}; did you mean Gi?"
            yield ("templates", name, "memory"), warning
        if (cores := cpu and (cpu.guarantee or cpu.limit or cpu.min)) and cores > _MOST_CORES:
            warning = f"hardly any node has {format_cores(cores)}; did you mean {int(cores)}m?"
            yield ("templates", name, "cpu"), warning


def approval_warnings(catalog: Catalog, gaps: Gaps) -> Iterator[Problem]:
    """Not errors, since a rule may name one of the hub's own profiles."""
    for name, rule in catalog.approvals.items():
        for index, typed in enumerate(rule.templates or ()):
            known = typed in catalog.templates or gaps.hide("templates", typed)
            if not known and (guess := nearest(typed, catalog.templates, _MISSPELT)):
                warning = f"unknown template {typed!r}; did you mean {guess!r}?"
                yield ("approvals", name, "templates", index), warning


def nesting_warnings(catalog: Catalog) -> Iterator[Problem]:
    """A node follows the rules of its narrowest pool, which may leave out a wider one's."""
    quotas = catalog.quotas
    entries = (quotas.default, *quotas.groups.values(), *quotas.users.values())
    limited = {pool for it in (*entries, *catalog.teams.values()) for pool in it.gpus_by_pool}

    def rules_of(name: str) -> set[str]:
        pool = catalog.pools[name]
        has = {"hours": pool.hours, "rates": pool.rates.stated(), "gpus_by_pool": name in limited}
        return {rule for rule, stated in has.items() if stated}

    for name in (it for it, pool in catalog.pools.items() if pool.labels and rules_of(it)):
        for inner in narrower_pools(catalog, name):
            if lacking := ", ".join(sorted(rules_of(name) - rules_of(inner))):
                yield (
                    ("pools", inner),
                    f"lies within pool {name!r}, and does not take its {lacking}",
                )


def gpu_warnings(catalog: Catalog, gaps: Gaps) -> Iterator[Problem]:
    for name, template in catalog.templates.items():
        if gaps.touch("templates", name, "gpu"):
            continue
        pool = catalog.pools.get(template.pool or "")
        try:
            gpu = gpu_request(template, pool)
        except ValueError:  # an error already
            continue
        warnings = list(_idle_in_vain(template, gpu))
        if gpu and pool and pool.gpu and pool.gpu.mig == "vgpu":
            warnings += _small_for_vgpu(template, gpu)
        yield from ((("templates", name, key), warning) for key, warning in warnings)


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
    return size and (size.ceiling or size.reserved)
