"""Whether pools and templates fit the nodes, judged as the hub would with every node empty."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from hubslice_config.fields import nearest
from hubslice_config.quantities import some_of
from hubslice_spawner.cluster.amounts import is_extended
from hubslice_spawner.cluster.node_marks import TAINTS
from hubslice_spawner.cluster.objects import Node, Toleration
from hubslice_spawner.cluster.occupancy import Occupancy
from hubslice_spawner.cluster.placement import Demand, NodeFacts, is_passing, selects, untolerated
from hubslice_spawner.policy.availability import Shortage

_EVERY_TAINT = (Toleration(operator="Exists"),)


class EmptyCluster:
    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self._occupancy = Occupancy()
        for name, node in nodes.items():
            facts = NodeFacts.of(node)
            lasting = (t for t in facts.taints if not (is_passing(t) or t.key in TAINTS))
            self._occupancy.set_node(name, facts._replace(taints=tuple(lasting)))

    def unmatched(self, labels: Mapping[str, str]) -> str:
        """Why no node has these labels. Empty if one has."""
        if self._occupancy.count_nodes(labels):
            return ""
        nodes = self._occupancy.nodes.values()
        for key, value in labels.items():
            values = sorted({node.labels[key] for node in nodes if key in node.labels})
            if value in values:
                continue
            problem = f"no node has the label '{key}={value}'"
            if guess := nearest(value, values):
                return f"{problem}; did you mean {guess!r}?"
            if values:
                return f"{problem}; its values are {some_of(values)}"
            guess = nearest(key, {other for node in nodes for other in node.labels}, 0.75)
            return f"{problem}; did you mean {guess!r}?" if guess else problem
        return "no node has all of these labels" if labels else "the cluster has no nodes"

    def obstacles(self, demand: Demand) -> Iterator[tuple[str, str]]:
        """All that keeps a pod off every node, each with the resource that it is about, if any."""
        nodes = [node for node in self._occupancy.nodes.values() if selects(demand, node)]
        if not nodes:
            unmatched = self.unmatched(dict(demand.selector))
            yield "", unmatched or "no node has the labels that its size or affinity needs"
            return
        regardless = replace(demand, tolerations=_EVERY_TAINT)
        alone = {
            resource: self._occupancy.availability(
                replace(regardless, requests=((resource, needed),))
            )
            for resource, needed in demand.requests
        }
        lacking = {resource: room for resource, room in alone.items() if not room.free}
        for resource, (_, shortage, cause) in lacking.items():
            hint = _offered(resource, nodes) if shortage is Shortage.NO_NODES else ""
            yield resource, clause(cause) + hint
        if not (lacking or self._occupancy.availability(regardless).free):
            yield "", "no one node offers all that it needs"

        large_enough = [
            node
            for node in nodes
            if all(node.allocatable.get(name, 0) >= needed for name, needed in demand.requests)
        ]
        barring = min((untolerated(demand, node) for node in large_enough or nodes), key=len)
        for taint in barring:
            shown = f"{taint.key}{'=' if taint.value else ''}{taint.value}:{taint.effect}"
            toleration = f"{{key: {taint.key}, operator: Exists, effect: {taint.effect}}}"
            remedy = f"give its pool the toleration {toleration}"
            yield "", f"it does not tolerate its nodes' taint '{shown}'; {remedy}"


def _offered(wanted: str, nodes: list[NodeFacts]) -> str:
    names = {name for node in nodes for name, amount in node.allocatable.items() if amount}
    extended = sorted(filter(is_extended, names))
    return f"; they offer {', '.join(extended)}" if extended and is_extended(wanted) else ""


def clause(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:].removesuffix(".")
