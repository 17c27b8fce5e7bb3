"""The few fields that we read of Kubernetes objects. Skipping the rest keeps decoding fast."""

from typing import Any

from msgspec import Struct, field

Quantities = dict[str, str | float | None]


class Slim(Struct, rename="camel", frozen=True, gc=False):
    pass


class Metadata(Slim, frozen=True):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""
    labels: dict[str, str] = {}
    deletion_timestamp: str | None = None


class Object(Slim, frozen=True):
    metadata: Metadata = field(default_factory=Metadata)


class Condition(Slim, frozen=True):
    type: str = ""
    status: str = ""
    reason: str | None = None
    last_transition_time: str | None = None


class Resources(Slim, frozen=True):
    requests: Quantities | None = None
    limits: Quantities | None = None


class Port(Slim, frozen=True):
    host_port: int | None = None


class Container(Slim, frozen=True):
    name: str = ""
    resources: Resources = Resources()
    restart_policy: str | None = None
    ports: tuple[Port, ...] = ()


class ContainerStatus(Slim, frozen=True):
    name: str = ""
    resources: Resources = Resources()
    allocated_resources: Quantities | None = None


class PodSize(Slim, frozen=True):
    """The part of a pod's spec that says how much of which node it takes."""

    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources = Resources()
    overhead: Quantities | None = None
    priority: int | None = None
    node_name: str = ""


class PodStatus(Slim, frozen=True):
    phase: str = ""
    nominated_node_name: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class Pod(Object, frozen=True):
    spec: PodSize = PodSize()
    status: PodStatus = PodStatus()


class Requirement(Slim, frozen=True):
    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class NodeTerm(Slim, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


class NodeSelector(Slim, frozen=True):
    node_selector_terms: tuple[NodeTerm, ...] = ()


_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class NodeAffinity(Slim, frozen=True):
    required: NodeSelector = field(default=NodeSelector(), name=_REQUIRED)


class PodAffinity(Slim, frozen=True):
    required: tuple[Any, ...] = field(default=(), name=_REQUIRED)


class Affinity(Slim, frozen=True):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class Toleration(Slim, frozen=True):
    key: str | None = None
    operator: str | None = None
    value: str | None = None
    effect: str | None = None


class Spread(Slim, frozen=True):
    when_unsatisfiable: str = ""


class PodSpec(PodSize, frozen=True, eq=False):
    """Also where the pod may go. Hashed by identity, so that judgements of it can be cached."""

    node_selector: dict[str, str | None] = {}
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    priority_class_name: str = ""
    runtime_class_name: str = ""
    preemption_policy: str = ""
    active_deadline_seconds: int | None = None
    host_network: bool = False
    resource_claims: tuple[Any, ...] = ()
    scheduling_gates: tuple[Any, ...] = ()
    topology_spread_constraints: tuple[Spread, ...] = ()

    __hash__ = object.__hash__


class Taint(Slim, frozen=True):
    key: str = ""
    value: str = ""
    effect: str = "NoSchedule"


class NodeSpec(Slim, frozen=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class NodeStatus(Slim, frozen=True):
    allocatable: Quantities | None = None
    conditions: tuple[Condition, ...] = ()


class Node(Object, frozen=True):
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()


class PriorityClass(Object, frozen=True):
    value: int = 0
    global_default: bool = False
    preemption_policy: str = ""


class Overhead(Slim, frozen=True):
    pod_fixed: Quantities | None = None


class Scheduling(Slim, frozen=True):
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Object, frozen=True):
    overhead: Overhead = Overhead()
    scheduling: Scheduling = field(default_factory=Scheduling)


class Bounds(Slim, frozen=True):
    type: str = ""
    min: Quantities | None = None
    max: Quantities | None = None
    default: Quantities | None = None
    default_request: Quantities | None = None
    max_limit_request_ratio: Quantities | None = None


class LimitRangeSpec(Slim, frozen=True):
    limits: tuple[Bounds, ...] | None = None


class LimitRange(Object, frozen=True):
    spec: LimitRangeSpec = LimitRangeSpec()


class Scope(Slim, frozen=True):
    scope_name: str = ""
    operator: str = "Exists"
    values: tuple[str, ...] = ()


class ScopeSelector(Slim, frozen=True):
    match_expressions: tuple[Scope, ...] = ()


class QuotaSpec(Slim, frozen=True):
    scopes: tuple[str, ...] = ()
    scope_selector: ScopeSelector = ScopeSelector()


class ResourceQuotaStatus(Slim, frozen=True):
    hard: Quantities | None = None
    used: Quantities | None = None


class ResourceQuota(Object, frozen=True):
    spec: QuotaSpec = QuotaSpec()
    status: ResourceQuotaStatus = ResourceQuotaStatus()
