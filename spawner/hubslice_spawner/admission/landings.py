"""The kinds of node on which a pod may land, where its charge or its hours depend on that."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from hubslice_config import Catalog, Pool
from hubslice_config.charges import Priced, own_pool_of, price
from hubslice_config.gpu_requests import gpus_in
from hubslice_config.node_kinds import Labels, NodeKind, gpu_labels, host_among, narrower_pools

from ..cluster.amounts import is_extended
from ..cluster.effective_pod import EffectivePod
from ..cluster.objects import NodeTerm, Requirement
from ..cluster.placement import NodeFacts
from .node_groups import NodeGroups


class Landing(NamedTuple):
    host: str | None
    """A pool that is narrower than the pod's own."""
    labels: Labels
    """Tell its nodes from the pod's others. The one that fewest others share comes first."""
    priced: Priced
    is_expected: bool
    """Such a node is there, or an autoscaler may add one."""


def landings(
    catalog: Catalog, name: str, pod: EffectivePod, nodes: NodeGroups
) -> tuple[Landing, ...]:
    """The first is on a node of which nothing is known. Mostly it is the only one."""
    selector, demand = dict(pod.demand.selector), pod.demand
    hosts = narrower_pools(catalog, own_pool_of(catalog, name, selector))
    hosts = [it for it in hosts if _agree(catalog.pools[it].labels, selector)]
    devices = [resource for resource in pod.requests if is_extended(resource)]
    suitable = list(nodes.hosts_of(demand)) if hosts or devices else []
    present = dict.fromkeys(kind_of(catalog, hosts, devices, node) for node in suitable)

    @cache
    def bearers(label: tuple[str, str]) -> int:
        in_pools = sum(label in catalog.pools[it].labels.items() for it in hosts)
        return in_pools + sum(label in node.labels.items() for node in suitable)

    def landing(kind: NodeKind) -> Landing:
        priced = price(catalog, name, pod.requests, selector, kind, pod.claims)
        pool = catalog.pools.get(kind.pool or "")
        may_come = not present or bool(pool and pool.autoscale)
        is_expected = kind in present or (may_come and _is_meant_for(pool, priced, pod))
        labels = (*(pool.labels.items() if pool else ()), *kind.gpu_labels)
        return Landing(kind.pool, tuple(sorted(labels, key=bearers)), priced, is_expected)

    # A pool's nodes that are there show what its next ones will be like.
    unseen = [NodeKind(it) for it in hosts if all(kind.pool != it for kind in present)]
    plain, *others = map(landing, dict.fromkeys([NodeKind(), *present, *unseen]))
    is_alike = (
        each.priced.charge == plain.priced.charge
        and not (each.host and catalog.pools[each.host].hours)
        for each in others
    )
    return (plain._replace(is_expected=True),) if all(is_alike) else (plain, *others)


def kind_of(catalog: Catalog, hosts: list[str], devices: list[str], node: NodeFacts) -> NodeKind:
    labels = (gpu_labels(it, node.labels, node.allocatable.get(it, 0)) for it in devices)
    return NodeKind(host_among(catalog, hosts, node.labels), sum(labels, ()))


def terms_for(allowed: Sequence[Landing], barred: Sequence[Landing]) -> tuple[NodeTerm, ...]:
    """A node affinity that keeps a pod off the barred ones. Empty if there are none.

    Each is told by one label. To name them all would take a term for every combination.
    """
    terms = []
    for each in allowed if barred else ():
        own, outside = dict(each.labels), defaultdict(list)
        for other in (it for it in barred if _agree(dict(it.labels), own)):
            for key, value in [label for label in other.labels if label[0] not in own][:1]:
                outside[key].append(value)
        wanted = [Requirement(key, "In", (value,)) for key, value in own.items()]
        wanted += [Requirement(key, "NotIn", tuple(values)) for key, values in outside.items()]
        terms += [NodeTerm(tuple(wanted))] if wanted else []
    return tuple(dict.fromkeys(terms))


def _is_meant_for(pool: Pool | None, priced: Priced, pod: EffectivePod) -> bool:
    """By the catalog alone."""
    if pool is None or priced.uncounted:
        return pool is None or pool.gpu is not None
    gpus = gpus_in(pod.requests, priced.gpu)
    if pool.gpu is None or not gpus:
        return pool.gpu is None and not gpus
    return all(gpu.resource == (priced.gpu and priced.gpu.resource) for gpu in gpus) and (
        pool.gpu.mig == "mixed" or gpus[0].resource.removesuffix(".shared") == pool.gpu.resource
    )


def _agree(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    return all(other.get(key, value) == value for key, value in one.items())
