"""How much of a node a pod takes, counted as kube-scheduler counts it."""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction

from hubslice_config.quantities import format_bytes, format_cores, kubernetes_amount

from .objects import Container, Pod, PodSize, Quantities

Amounts = dict[str, int]
"""By resource name: millicores for CPU, and whole units for the rest."""


def amounts(quantities: Quantities | None) -> Amounts:
    if not quantities:
        return {}
    return {name: kubernetes_amount(name, quantity or 0) for name, quantity in quantities.items()}


def add(total: Amounts, more: Mapping[str, int], times: int = 1) -> Amounts:
    for name, amount in more.items():
        total[name] = total.get(name, 0) + amount * times
    return total


def largest(options: Iterable[Mapping[str, int]]) -> Amounts:
    result: Amounts = {}
    for option in options:
        for name, amount in option.items():
            result[name] = max(result.get(name, 0), amount)
    return result


def pod_total(
    spec: PodSize, of_container: Callable[[Container], Amounts], of_pod: Quantities | None
) -> Amounts:
    """Sidecars run beside all that follows them; other init containers run one at a time."""
    total: Amounts = {}
    peaks = []
    for container in spec.init_containers:
        if container.restart_policy == "Always":
            add(total, of_container(container))
        else:
            peaks.append(add(dict(total), of_container(container)))
    for container in spec.containers:
        add(total, of_container(container))
    if peaks:
        total = largest([total, *peaks])
    return total | amounts(of_pod)


def held_by(pod: Pod) -> Amounts:
    """What an existing pod takes. During a resize, that is the larger of its old and new size."""
    status = pod.status
    reported = {s.name: s for s in status.container_statuses + status.init_container_statuses}

    def of_container(container: Container) -> Amounts:
        wanted = container.resources.requests
        now = reported.get(container.name)
        if now is None or now.resources.requests in (None, wanted):
            return amounts(wanted)
        sizes = [now.resources.requests, now.allocated_resources]
        if not any(condition.reason == "Infeasible" for condition in status.conditions):
            sizes.append(wanted)
        return largest(map(amounts, sizes))

    total = pod_total(pod.spec, of_container, pod.spec.resources.requests)
    return add(total, amounts(pod.spec.overhead))


def given_to(pod: Pod) -> Amounts:
    """What an existing pod really has, whatever size it has been asked to take."""
    status = pod.status
    reported = {s.name: s for s in status.container_statuses + status.init_container_statuses}

    def of_container(container: Container) -> Amounts:
        now = reported.get(container.name, container)
        return amounts(container.resources.requests) | amounts(now.resources.requests)

    total = pod_total(pod.spec, of_container, pod.spec.resources.requests)
    return add(total, amounts(pod.spec.overhead))


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def describe(resource: str, amount: int) -> str:
    if resource == "cpu":
        return format_cores(Fraction(amount, 1000))
    if resource == "memory":
        return f"{format_bytes(amount)} of memory"
    if resource == "ephemeral-storage" or resource.startswith("hugepages-"):
        return f"{format_bytes(amount)} of {resource}"
    return f"{amount} {resource}"
