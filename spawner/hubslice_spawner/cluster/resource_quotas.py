"""How many more pods of a kind the namespace's ResourceQuotas let in."""

from collections.abc import Collection, Iterable

from ..policy.availability import Availability, Shortage
from .amounts import amounts, describe
from .effective_pod import EffectivePod
from .objects import Requirement, ResourceQuota, Scope
from .placement import meets


def namespace_availability(
    pod: EffectivePod, quotas: Iterable[ResourceQuota], on_their_way: Collection[EffectivePod]
) -> Availability | None:
    """None where no quota applies. `on_their_way` are pods that the quotas do not count yet."""
    rooms = []
    for quota in quotas:
        if not _applies(quota, pod):
            continue
        used = amounts(quota.status.used)
        others = [other for other in on_their_way if _applies(quota, other)]
        for key, hard in amounts(quota.status.hard).items():
            resource = key.removeprefix("requests.").removeprefix("limits.").removeprefix("count/")
            needed = _counted(key, pod)
            if key in pod.unstated or f"requests.{key}" in pod.unstated:
                cause = f"The hub's share of the cluster requires every container to state {key}."
                return Availability(0, Shortage.NAMESPACE_FORBIDS, cause)
            if needed > hard:
                cause = f"The hub's whole share of the cluster is {describe(resource, hard)}."
                return Availability(0, Shortage.NAMESPACE_FORBIDS, cause)
            if needed:
                left = hard - used.get(key, 0) - sum(_counted(key, other) for other in others)
                cause = f"The hub has used up its share of the cluster, {describe(resource, hard)}."
                rooms.append(Availability(max(left // needed, 0), Shortage.NAMESPACE_FULL, cause))
    return min(rooms, key=lambda availability: availability.free or 0, default=None)


def _counted(key: str, pod: EffectivePod) -> int:
    if key in ("pods", "count/pods"):
        return 1
    if key in ("limits.cpu", "limits.memory", "limits.ephemeral-storage"):
        return pod.limits.get(key.removeprefix("limits."), 0)
    if key.startswith("requests.") or "/" not in key:
        return pod.requests.get(key.removeprefix("requests."), 0)
    return 0  # an extended resource counts only under "requests."


def _applies(quota: ResourceQuota, pod: EffectivePod) -> bool:
    scopes = (*map(Scope, quota.spec.scopes), *quota.spec.scope_selector.match_expressions)
    return all(_in_scope(scope, pod) for scope in scopes)


def _in_scope(scope: Scope, pod: EffectivePod) -> bool:
    if scope.scope_name == "PriorityClass":
        labels = {"class": pod.priority_class} if pod.priority_class else {}
        return meets(Requirement("class", scope.operator, scope.values), labels)
    sized = any(size.get(name) for size in (pod.requests, pod.limits) for name in ("cpu", "memory"))
    return {
        "Terminating": pod.has_deadline,
        "NotTerminating": not pod.has_deadline,
        "BestEffort": not sized,
        "NotBestEffort": sized,
    }.get(scope.scope_name, False)
