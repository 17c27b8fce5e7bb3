"""For each pool that keeps or lends nodes: its nodes, its shift, and which nodes stay open."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from hubslice_config import Catalog
from hubslice_config.node_kinds import host_among, narrower_pools
from hubslice_config.opening_hours import PoolHours

from ..cluster.node_marks import TAINTS, marks_on
from ..cluster.placement import NodeFacts, is_passing
from ..cluster.workload_pod import WorkloadPod
from ..policy.handover import Shift, Stage, count_to_keep, nodes_to_keep, shift_at
from ..policy.hours import Spell, hours_of, spell_at


class PoolShift(NamedTuple):
    hours: PoolHours
    spell: Spell
    shift: Shift
    nodes: dict[str, NodeFacts]
    kept: frozenset[str]


def pool_shifts(
    catalog: Catalog, all_nodes: Iterable[NodeFacts], pods: Collection[WorkloadPod], now: int
) -> dict[str, PoolShift]:
    """What was chosen earlier is read from the nodes, so it outlives the hub."""
    pools = {n: p.hours for n, p in catalog.pools.items() if p.hours and p.hours.marks_nodes}
    members: dict[str | None, dict[str, NodeFacts]] = defaultdict(dict)
    labelled = narrower_pools(catalog, None)
    for node in all_nodes if pools else ():
        members[host_among(catalog, labelled, node.labels)][node.name] = node

    shifts = {}
    for name, hours in pools.items():
        spell, nodes = spell_at(hours_of(catalog, pool=name), now), members[name]
        shift = shift_at(spell, now, hours.batch.notice_minutes * 60 if hours.batch else 0)
        kept: frozenset[str] = frozenset()
        if hours.keep and shift is not Shift.DAY:
            closed_at = spell.until if spell.open and spell.until else now
            count = count_to_keep(hours.kept_share, len(nodes))
            kept = _choose(catalog, pods, nodes, count, closed_at)
        shifts[name] = PoolShift(hours, spell, shift, nodes, kept)
    return shifts


def _choose(
    catalog: Catalog,
    pods: Collection[WorkloadPod],
    nodes: dict[str, NodeFacts],
    count: int,
    closed_at: int,
) -> frozenset[str]:
    marks = {name: marks_on(node.labels) for name, node in nodes.items()}
    lent = {name for name in nodes if marks[name].stage in (Stage.LENDING, Stage.LENT)}
    # A server whose own template closes is stopped wherever it stands.
    closing = {
        name
        for name, template in catalog.templates.items()
        if template.hours and not spell_at(hours_of(catalog, template=name)[-1:], closed_at).open
    }
    people: dict[str, list[str]] = {name: [] for name in nodes}
    for pod in pods:
        leaves = pod.is_ending or pod.stamp.template in closing
        if pod.node in people and pod.node not in lent and not leaves:
            people[pod.node].append(pod.stamp.account)
    unfit = {
        name
        for name, node in nodes.items()
        if any(is_passing(taint) for taint in node.taints if taint.key not in TAINTS)
    }
    return nodes_to_keep(people, count, {name for name in nodes if marks[name].kept}, unfit, lent)
