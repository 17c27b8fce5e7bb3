"""Whether a pod may go on a node at all: selectors, node affinity and taints."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

from .amounts import Amounts, amounts
from .objects import Node, NodeTerm, Requirement, Slim, Taint, Toleration

_NOT_READY = "node.kubernetes.io/not-ready"
_CORDONED = "node.kubernetes.io/unschedulable"
_DEPARTING = "ToBeDeletedByClusterAutoscaler"
_PASSING = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/",
    _DEPARTING,
)


class Demand(Slim, frozen=True, cache_hash=True):
    """A pod as the scheduler sees it."""

    requests: tuple[tuple[str, int], ...] = ()
    """Above zero, scarcest first: the first that runs out is the one that users hear of."""
    selector: tuple[tuple[str, str], ...] = ()
    terms: tuple[NodeTerm, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    priority: int = 0
    preempts: bool = True


class NodeFacts(NamedTuple):
    name: str
    labels: dict[str, str]
    taints: tuple[Taint, ...]
    allocatable: Amounts

    @classmethod
    def of(cls, node: Node) -> "NodeFacts":
        """A node's states become the taints that its controllers are about to give it."""
        taints = [taint for taint in node.spec.taints if taint.effect != "PreferNoSchedule"]
        if node.spec.unschedulable:
            taints.append(Taint(_CORDONED))
        if any(c.type == "Ready" and c.status != "True" for c in node.status.conditions):
            taints.append(Taint(_NOT_READY))
        if node.metadata.deletion_timestamp:
            taints.append(Taint(_DEPARTING))
        metadata = node.metadata
        return cls(metadata.name, metadata.labels, tuple(taints), amounts(node.status.allocatable))


def selects(demand: Demand, node: NodeFacts) -> bool:
    for key, value in demand.selector:
        if node.labels.get(key) != value:
            return False
    return not demand.terms or any(_meets_term(term, node) for term in demand.terms)


def _meets_term(term: NodeTerm, node: NodeFacts) -> bool:
    return (
        bool(term.match_expressions or term.match_fields)
        and all(meets(wanted, node.labels) for wanted in term.match_expressions)
        and all(meets(wanted, {"metadata.name": node.name}) for wanted in term.match_fields)
    )


def meets(requirement: Requirement, labels: Mapping[str, str]) -> bool:
    value = labels.get(requirement.key)
    match requirement.operator:
        case "In":
            return value in requirement.values
        case "NotIn":
            return value not in requirement.values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
    try:
        (bound,) = requirement.values
        difference = int(value or "") - int(bound)
    except ValueError:
        return False
    return difference > 0 if requirement.operator == "Gt" else difference < 0


def untolerated(demand: Demand, node: NodeFacts) -> list[Taint]:
    return [
        taint
        for taint in node.taints
        if not any(_tolerates(toleration, taint) for toleration in demand.tolerations)
    ]


def _tolerates(toleration: Toleration, taint: Taint) -> bool:
    return (
        toleration.effect in (None, "", taint.effect)
        and toleration.key in (None, "", taint.key)
        and (toleration.operator == "Exists" or (toleration.value or "") == taint.value)
    )


def is_passing(taint: Taint) -> bool:
    """Whether the taint tells of a node's health or life cycle, and not of whom it is for."""
    return taint.key.startswith(_PASSING)


def all_of(*alternatives: tuple[NodeTerm, ...]) -> tuple[NodeTerm, ...]:
    """The terms that a node meets when it meets one from each set."""
    stated = [terms for terms in alternatives if terms]
    return tuple(
        NodeTerm(
            tuple(each for term in chosen for each in term.match_expressions),
            tuple(each for term in chosen for each in term.match_fields),
        )
        for chosen in (product(*stated) if stated else ())
    )
