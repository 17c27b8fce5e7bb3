"""Three ready catalogs on the templates of Dell's design for cnvrg.io, and nodes to hold them."""

import math
from typing import Any, NamedTuple

from hubslice_config.quantities import GIB

from .drafts import Draft, counted, gpu_pool
from .resources import Resources, system_overhead


class _Template(NamedTuple):
    cores: int
    gib: int
    display_name: str
    description: str
    vgpu: str | None = None

    @property
    def size(self) -> Resources:
        return Resources.of(self.cores, self.gib * GIB)


_TEMPLATES = {
    "default": _Template(1, 1, "Default", "Reading, writing and trying things out."),
    "cpu-small": _Template(4, 8, "CPU, small", "Everyday analysis."),
    "cpu-medium": _Template(8, 16, "CPU, medium", "Preparing data."),
    "cpu-large": _Template(16, 32, "CPU, large", "Large data and classical models."),
    "gpu-train-medium": _Template(
        16, 64, "Training, medium", "Models that train in 40 GB.", "grid_a100d-3-40c"
    ),
    "gpu-train-large": _Template(
        32, 64, "Training, large", "Models that need a whole card.", "grid_a100d-7-80c"
    ),
    "gpu-infer-small": _Template(
        8, 16, "Inference, small", "Models that run in 10 GB.", "grid_a100d-1-10c"
    ),
    "gpu-infer-medium": _Template(
        8, 16, "Inference, medium", "Models that run in 20 GB.", "grid_a100d-2-20c"
    ),
}
_GPU_TEMPLATES = [name for name, template in _TEMPLATES.items() if template.vgpu]
_LARGEST_CPU = "cpu-large"
_CPU_WORKSPACES_A_NODE = 2
_ABOUT_GPUS = (
    "Each GPU node is a virtual machine that offers its vGPU as one nvidia.com/gpu. For nodes with "
    "MIG slices of their own, write `mig: single` and a profile such as 3g.40gb. Dell gives "
    "gpu-train-large and gpu-infer-medium less memory than their vGPU has, so `hubslice check` "
    "warns of both: if you can, give them and their nodes more."
)


class NodePool(NamedTuple):
    """Machines to provide, at their nominal size."""

    name: str
    nodes: int
    cores: int
    memory_gib: int
    vgpu: str | None
    """The type of the one vGPU that each has."""

    @property
    def labels(self) -> dict[str, str]:
        return {"pool": self.name}


class Preset(NamedTuple):
    name: str
    holds: str
    load: dict[str, int]
    """By template, what runs at once. A smaller CPU template may stand in for the largest."""

    @property
    def node_pools(self) -> list[NodePool]:
        return [_node_pool(template, count) for template, count in self.load.items()]

    def draft(self) -> Draft:
        draft = Draft(
            [
                f"The {self.name} preset. At once, it holds {self.holds}.",
                "The templates' sizes are those of Dell's validated design for cnvrg.io. The node "
                "sizes below are not Dell's: HubSlice derives them, as the templates that a node "
                "hosts plus room for the system and DaemonSets. The hub's own pods need room too.",
            ]
        )
        pools = self.node_pools
        if len(pools) > 1:
            draft.intro.append(_ABOUT_GPUS)
        for pool in pools:
            draft.add("pools", pool.name, _pool_entry(pool), _describe(pool))
        sizes = []
        for name, template in _TEMPLATES.items():
            if not template.vgpu or name in self.load:
                draft.add("templates", name, _template_entry(name, template))
                sizes.append(template.size)
        quota = Resources(*map(max, *sizes)).typed() | ({"gpus": 1} if len(pools) > 1 else {})
        draft.add("quotas", "default", quota, "For each person: enough for any one template.")
        return draft


PRESETS = {
    preset.name: preset
    for preset in (
        Preset("minimum", "ten CPU workspaces of any size", {_LARGEST_CPU: 10}),
        Preset(
            "mainstream",
            "four training and four inference workspaces, two of each size, and four CPU ones "
            "of any size",
            {_LARGEST_CPU: 4} | dict.fromkeys(_GPU_TEMPLATES, 2),
        ),
        Preset(
            "high-performance",
            "twenty training and twenty inference workspaces, ten of each size, and twenty CPU "
            "ones of any size",
            {_LARGEST_CPU: 20} | dict.fromkeys(_GPU_TEMPLATES, 10),
        ),
    )
}


def _node_pool(name: str, workspaces: int) -> NodePool:
    """The smallest machine, in steps of 4 cores and 8 GiB, that hosts its workspaces."""
    template = _TEMPLATES[name]
    each = 1 if template.vgpu else _CPU_WORKSPACES_A_NODE
    cores, gib = 4, 8
    while True:
        node = Resources.of(cores, gib * GIB)
        left = node.less(system_overhead(node)).less(template.size, each)
        if min(left) >= 0:
            pool = name if template.vgpu else "cpu"
            return NodePool(pool, math.ceil(workspaces / each), cores, gib, template.vgpu)
        cores, gib = cores + 4 * (left.millicores < 0), gib + 8 * (left.memory < 0)


def _describe(pool: NodePool) -> str:
    nodes = f"{counted(pool.nodes, 'node')} of {pool.cores} cores and {pool.memory_gib} GiB"
    if pool.vgpu:
        return f"{nodes}. Each has a {pool.vgpu}, and hosts one workspace."
    return f"{nodes}. Each hosts at least {_CPU_WORKSPACES_A_NODE} workspaces."


def _pool_entry(pool: NodePool) -> dict[str, Any]:
    if not pool.vgpu:
        return {"labels": pool.labels}
    gpu = {"model": "A100-80GB", "mig": "vgpu", "profile": pool.vgpu.removeprefix("grid_").upper()}
    return {"labels": pool.labels} | gpu_pool(gpu)


def _template_entry(name: str, template: _Template) -> dict[str, Any]:
    return {
        "display_name": template.display_name,
        "description": template.description,
        "pool": name if template.vgpu else "cpu",
        **template.size.typed(),
        **({"gpu": {"count": 1}} if template.vgpu else {}),
        **({"default": True} if name == "default" else {}),
    }
