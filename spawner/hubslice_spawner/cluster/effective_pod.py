"""What the API server would make of a pod before the scheduler sees it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from hubslice_config.quantities import kubernetes_amount

from .amounts import Amounts, add, amounts, describe, is_extended, pod_total
from .objects import (
    Bounds,
    Container,
    LimitRange,
    PodSpec,
    PriorityClass,
    RuntimeClass,
    Scheduling,
    Toleration,
)
from .placement import Demand


@dataclass(frozen=True, eq=False)
class EffectivePod:
    demand: Demand
    requests: Amounts
    limits: Amounts
    priority_class: str
    has_deadline: bool
    unstated: frozenset[str]
    """Such as `limits.cpu`: what some container leaves open."""
    forbidden: str
    """Why the API server would refuse it."""
    unjudgeable: str
    """Why we cannot tell where it would fit."""
    claims: int = 0
    """Of devices, through DRA."""
    main_requests: Amounts = field(default_factory=dict)
    main_limits: Amounts = field(default_factory=dict)
    """Of its first container."""


@dataclass
class ApiServerRules:
    """Each mapping is None while we cannot read that kind of object."""

    limit_ranges: dict[str, LimitRange] | None = None
    priority_classes: dict[str, PriorityClass] | None = None
    runtime_classes: dict[str, RuntimeClass] | None = None
    every_pod_gets: Scheduling = field(default_factory=Scheduling)
    tolerates_own_resources: bool = True
    """The ExtendedResourceToleration plugin, as on GKE and EKS. In doubt, fail open."""


def effective_pod(spec: PodSpec, rules: ApiServerRules) -> EffectivePod:
    bounds = [b for lr in (rules.limit_ranges or {}).values() for b in lr.spec.limits or ()]
    per_container = [b for b in bounds if b.type == "Container"]

    def limits_of(container: Container) -> Amounts:
        stated = amounts(container.resources.limits)
        for bound in per_container:
            stated = amounts(bound.default) | stated
        return stated

    def requests_of(container: Container) -> Amounts:
        stated = amounts(container.resources.limits) | amounts(container.resources.requests)
        for bound in per_container:
            stated = amounts(bound.default_request) | stated
        return stated

    sizes = [(requests_of(c), limits_of(c)) for c in spec.containers + spec.init_containers]
    limits = pod_total(spec, limits_of, spec.resources.limits)
    requests = amounts(spec.resources.limits) | pod_total(
        spec, requests_of, spec.resources.requests
    )
    forbidden = [
        violation
        for bound in bounds
        for size in {"Container": sizes, "Pod": [(requests, limits)]}.get(bound.type, [])
        for violation in _violations(bound, *size)
    ]
    forbidden += [
        f"It is guaranteed {describe(name, asked[name])}, but limited to {describe(name, limit)}."
        for asked, capped in sizes
        for name, limit in capped.items()
        if asked.get(name, 0) > limit
    ]

    runtime = (rules.runtime_classes or {}).get(spec.runtime_class_name, RuntimeClass())
    overhead = amounts(spec.overhead or runtime.overhead.pod_fixed)
    add(requests, overhead)
    add(limits, {name: amount for name, amount in overhead.items() if name in limits})
    priority_class = _priority_class(spec, rules)
    for kind, name, known in (
        ("priority class", spec.priority_class_name, rules.priority_classes),
        ("runtime class", spec.runtime_class_name, rules.runtime_classes),
    ):
        if name and known is not None and name not in known:
            forbidden.append(f"The cluster has no {kind} {name}.")

    selector = {key: value or "" for key, value in spec.node_selector.items()}
    tolerations = spec.tolerations
    for more in (runtime.scheduling, rules.every_pod_gets):
        selector = more.node_selector | selector
        tolerations += more.tolerations
    if rules.tolerates_own_resources:
        own = filter(is_extended, requests)
        tolerations += tuple(Toleration(name, "Exists", effect="NoSchedule") for name in own)
    scarcest_first = sorted(requests.items(), key=lambda item: (not is_extended(item[0]), item))
    demand = Demand(
        requests=(*(item for item in scarcest_first if item[1] > 0), ("pods", 1)),
        selector=tuple(sorted(selector.items())),
        terms=spec.affinity.node_affinity.required.node_selector_terms,
        tolerations=tolerations,
        priority=priority_class.value if spec.priority is None else spec.priority,
        preempts=(spec.preemption_policy or priority_class.preemption_policy) != "Never",
    )
    unstated = {
        f"{kind}.{name}"
        for size in sizes
        for kind, stated in zip(("requests", "limits"), size, strict=True)
        for name in ("cpu", "memory")
        if name not in stated and not (spec.resources.requests or spec.resources.limits)
    }
    return EffectivePod(
        demand,
        requests,
        limits,
        priority_class.metadata.name,
        has_deadline=spec.active_deadline_seconds is not None,
        unstated=frozenset(unstated),
        forbidden=next(iter(forbidden), ""),
        unjudgeable=_unjudgeable(spec, rules),
        claims=len(spec.resource_claims),
        main_requests=sizes[0][0] if sizes else {},
        main_limits=amounts(spec.resources.limits) | (sizes[0][1] if sizes else {}),
    )


def _priority_class(spec: PodSpec, rules: ApiServerRules) -> PriorityClass:
    known = rules.priority_classes or {}
    if spec.priority_class_name:
        return known.get(spec.priority_class_name, PriorityClass())
    defaults = [candidate for candidate in known.values() if candidate.global_default]
    return min(defaults, key=lambda candidate: candidate.value, default=PriorityClass())


def _violations(bound: Bounds, requests: Amounts, limits: Amounts) -> Iterator[str]:
    each = f"for each {bound.type.lower()}"
    for name, least in amounts(bound.min).items():
        if requests.get(name, -1) < least:
            yield f"The cluster requires at least {describe(name, least)} {each}."
    for name, most in amounts(bound.max).items():
        if name not in limits or max(limits[name], requests.get(name, 0)) > most:
            yield f"The cluster allows at most {describe(name, most)} {each}."
    for name, quantity in (bound.max_limit_request_ratio or {}).items():
        ratio = Fraction(kubernetes_amount("cpu", quantity or 0), 1000)  # read to thousandths
        if not 0 < limits.get(name, 0) <= ratio * requests.get(name, 0):
            yield f"The cluster allows a {name} limit of at most {ratio} times the guarantee."


def _unjudgeable(spec: PodSpec, rules: ApiServerRules) -> str:
    affinity, spreads = spec.affinity, spec.topology_spread_constraints
    ports = [port for container in spec.containers for port in container.ports]
    features = {
        "required pod affinity": affinity.pod_affinity.required,
        "required pod anti-affinity": affinity.pod_anti_affinity.required,
        "a required topology spread": any(s.when_unsatisfiable == "DoNotSchedule" for s in spreads),
        "resource claims": spec.resource_claims,
        "scheduling gates": spec.scheduling_gates,
        "host ports": spec.host_network or any(port.host_port for port in ports),
        "a named node": spec.node_name,
        "a priority class": spec.priority_class_name and rules.priority_classes is None,
        "a runtime class": spec.runtime_class_name and rules.runtime_classes is None,
    }
    used = next((feature for feature, present in features.items() if present), None)
    return f"It uses {used}, so only the scheduler can tell whether it fits." if used else ""
