"""The labels and taints by which a node says whose turn it is."""

from collections.abc import Iterable
from typing import NamedTuple

from ..policy.handover import Marks, Stage
from .objects import Taint, Toleration
from .placement import Demand, NodeFacts, untolerated

# Taints. Their value is the installation's id.
FOR_NOTEBOOKS = "hubslice/notebooks"
"""Keeps batch work off. Notebooks tolerate it."""
FOR_BATCH = "hubslice/batch"
"""Keeps notebooks off. Batch work tolerates it."""
TAINTS = (FOR_NOTEBOOKS, FOR_BATCH)
NOTEBOOK_TOLERATION = {"key": FOR_NOTEBOOKS, "operator": "Exists", "effect": "NoSchedule"}

# Labels.
HUB = "hubslice/hub"
POOL = "hubslice/pool"
CLOSED = "hubslice/closed"
KEPT = "hubslice/kept"
STAGE = "hubslice/batch"
LABELS = (HUB, POOL, CLOSED, KEPT, STAGE)

_STAGES = {stage.value: stage for stage in Stage}


class Marking(NamedTuple):
    labels: dict[str, str]
    taints: frozenset[Taint]

    @property
    def installations(self) -> set[str]:
        hubs = {taint.value for taint in self.taints}
        return hubs | {self.labels[HUB]} if HUB in self.labels else hubs


UNMARKED = Marking({}, frozenset())


def marks_on(labels: dict[str, str]) -> Marks:
    return Marks(CLOSED in labels, KEPT in labels, _STAGES.get(labels.get(STAGE, ""), Stage.NONE))


def own_part(node: NodeFacts) -> Marking:
    """The labels and taints under our keys, whoever put them there."""
    labels = {label: node.labels[label] for label in LABELS if label in node.labels}
    return Marking(labels, frozenset(taint for taint in node.taints if taint.key in TAINTS))


def marking(marks: Marks, installation: str, pool: str, has_batch_pods: bool) -> Marking:
    """A node that is closed and not lent to pods has both taints, and so takes nothing."""
    values = {CLOSED: marks.closed and "true", KEPT: marks.kept and "true", STAGE: marks.stage}
    bars_batch = marks.stage is not Stage.LENT if has_batch_pods else marks.closed
    taints = {FOR_NOTEBOOKS: bars_batch, FOR_BATCH: marks.closed}
    return Marking(
        {HUB: installation, POOL: pool} | {key: str(it) for key, it in values.items() if it},
        frozenset(Taint(key, installation) for key, on in taints.items() if on),
    )


def gets_past(tolerations: Iterable[Toleration], taint: str) -> bool:
    tainted = NodeFacts("", {}, (Taint(taint),), {})
    return not untolerated(Demand(tolerations=tuple(tolerations)), tainted)
