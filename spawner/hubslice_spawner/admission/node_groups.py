"""Sorts nodes into groups, so that a question about a pod need not visit each of them."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from hubslice_config import Catalog
from hubslice_config.node_kinds import gpu_labels

from ..cluster.amounts import is_extended
from ..cluster.node_marks import TAINTS
from ..cluster.placement import Demand, NodeFacts, is_passing, selects, untolerated


class NodeGroups:
    """Nodes that are alike in pools, GPUs and taints, so that one of them can stand for all."""

    def __init__(self, catalog: Catalog) -> None:
        self._keys = sorted({key for pool in catalog.pools.values() for key in pool.labels})
        self._known: dict[str, tuple[NodeFacts, str]] = {}
        self._groups: dict[str, list[NodeFacts]] = {}

    def follow(self, nodes: Mapping[str, NodeFacts]) -> None:
        former, self._known, self._groups = self._known, {}, {}
        for name, node in nodes.items():
            known = former.get(name)
            self._known[name] = known = known if known and known[0] is node else self._read(node)
            self._groups.setdefault(known[1], []).append(node)

    def hosts_of(self, demand: Demand) -> Iterator[NodeFacts]:
        """One of each group that would take the pod, were it empty, open and in service."""
        in_pools = [(key, value) for key, value in demand.selector if key in self._keys]
        devices = [need for need in demand.requests if is_extended(need[0])]
        for group in self._groups.values():
            first = group[0]
            is_barred = any(
                not (is_passing(it) or it.key in TAINTS) for it in untolerated(demand, first)
            )
            if not is_barred and _has(first, devices) and first.labels.items() >= set(in_pools):
                fitting = (it for it in group if selects(demand, it) and _has(it, demand.requests))
                yield from islice(fitting, 1)

    def _read(self, node: NodeFacts) -> tuple[NodeFacts, str]:
        devices = {it: n for it, n in node.allocatable.items() if is_extended(it)}
        gpus = tuple((it, n, gpu_labels(it, node.labels, n)) for it, n in devices.items())
        # As text, whose hash is worked out once.
        return node, repr((gpus, node.taints, [node.labels.get(key) for key in self._keys]))


def _has(node: NodeFacts, requests: Iterable[tuple[str, int]]) -> bool:
    return all(node.allocatable.get(resource, 0) >= needed for resource, needed in requests)
