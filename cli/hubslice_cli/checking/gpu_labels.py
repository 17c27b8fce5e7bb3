"""Where a pool's `gpu` section and its nodes' labels disagree on what one GPU is."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from hubslice_cli.planning import node_dumps
from hubslice_cli.planning.node_gpus import NVIDIA, PRODUCT, Offer, offers_of
from hubslice_cli.planning.resources import Resources
from hubslice_config import Catalog
from hubslice_config.catalog import PoolGpu
from hubslice_config.findings import Problem
from hubslice_config.gpu_facts import canonical_mig
from hubslice_config.node_kinds import host_among, narrower_pools
from hubslice_config.quantities import some_of
from hubslice_spawner.cluster.amounts import amounts
from hubslice_spawner.cluster.objects import Node

_WHOLE = "whole cards"


def label_warnings(catalog: Catalog, nodes: Mapping[str, Node]) -> Iterator[Problem]:
    """A node whose labels say nothing agrees with anything. One is held to its narrowest pool."""
    described = [_described(name, node) for name, node in sorted(nodes.items())]
    for name, pool in catalog.pools.items():
        if pool.gpu is None:
            continue
        differing: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        narrower = narrower_pools(catalog, name)
        for node in described:
            is_within = pool.labels.items() <= node.labels.items()
            if is_within and not host_among(catalog, narrower, node.labels):
                found = (
                    it for offer in offers_of(node) for it in _differences(pool.gpu, node, offer)
                )
                for difference in dict.fromkeys(found):
                    differing[difference].append(node.name)
        for (key, declared, labelled), names in differing.items():
            yield (
                ("pools", name, "gpu", *([key] if key in pool.gpu.model_fields_set else [])),
                f"the catalog says {declared}, but the labels of {some_of(names)} say {labelled}; "
                "the hub charges by a node's labels",
            )


def _described(name: str, node: Node) -> node_dumps.Node:
    offered = {resource: n for resource, n in amounts(node.status.allocatable).items() if n}
    return node_dumps.Node(name, node.metadata.labels, (), offered, Resources(0, 0), True)


def _differences(
    gpu: PoolGpu, node: node_dumps.Node, offer: Offer
) -> Iterator[tuple[str, str, str]]:
    """Each is the pool's key, what the catalog says, and what the labels say."""
    resource, settings = offer.resource.removesuffix(".shared"), dict(offer.settings)
    if resource != gpu.resource.removesuffix(".shared") and not (gpu.mig == "mixed" and offer.mig):
        return
    is_unshared = node.labels.get(f"{resource}.replicas") == "1" and resource == offer.resource
    replicas = settings.get("replicas", 1 if is_unshared else None)
    if replicas not in (None, gpu.replicas):
        yield "replicas", f"replicas: {gpu.replicas}", str(replicas)

    if resource != NVIDIA or gpu.mig == "vgpu" or settings.get("mig") == "vgpu":
        return
    size = settings["profile"] if settings.get("mig") == "single" else None
    declared = canonical_mig(gpu.profile) if gpu.profile else None
    if size and gpu.mig != "single":
        yield "mig", f"mig: {gpu.mig}" if gpu.mig else _WHOLE, f"{size} slices under mig: single"
    elif size and declared not in (None, size):
        yield "profile", f"{declared} slices", size
    elif declared and not size and "-MIG-" not in node.labels.get(PRODUCT, "-MIG-"):
        yield "profile", f"{declared} slices", _WHOLE
