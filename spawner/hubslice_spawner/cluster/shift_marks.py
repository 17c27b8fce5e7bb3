"""The labels and taints by which a node says whose turn it is."""

from collections.abc import Iterable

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


def marks_on(labels: dict[str, str]) -> Marks:
    return Marks(CLOSED in labels, KEPT in labels, _STAGES.get(labels.get(STAGE, ""), Stage.NONE))


def marked_by(node: NodeFacts) -> set[str]:
    """The installations whose marks it bears."""
    hubs = {taint.value for taint in node.taints if taint.key in TAINTS}
    return hubs | {node.labels[HUB]} if HUB in node.labels else hubs


def labels_for(marks: Marks, installation: str, pool: str) -> dict[str, str]:
    flags = {label: "true" for label, on in ((CLOSED, marks.closed), (KEPT, marks.kept)) if on}
    return {HUB: installation, POOL: pool, **flags, **({STAGE: marks.stage} if marks.stage else {})}


def taints_for(marks: Marks, installation: str, has_batch_pods: bool) -> frozenset[Taint]:
    """A node that is closed and not lent to pods has both, and so takes nothing."""
    bars_batch = marks.stage is not Stage.LENT if has_batch_pods else marks.closed
    wanted = ((FOR_NOTEBOOKS, bars_batch), (FOR_BATCH, marks.closed))
    return frozenset(Taint(key, installation) for key, on in wanted if on)


def gets_past(tolerations: Iterable[Toleration], taint: str) -> bool:
    tainted = NodeFacts("", {}, (Taint(taint),), {})
    return not untolerated(Demand(tolerations=tuple(tolerations)), tainted)
