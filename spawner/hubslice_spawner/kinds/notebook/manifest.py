"""Reads a pod's size from KubeSpawner's settings or manifest, and gives it the last touches."""

from collections.abc import Sequence
from typing import Any

from kubernetes_asyncio.client import V1EnvVar
from kubespawner import KubeSpawner
from kubespawner.objects import make_pod

from hubslice_config.gpu_requests import GpuRequest
from hubslice_config.quantities import kubernetes_amount

from ...cluster.estimate import PodEstimate
from ...cluster.objects import PodSpec
from ...cluster.specs import shared_spec
from ...policy.decision import MainSize
from ...policy.sizes import Size
from .handover import follow_shifts, has_shifts

_SIZE_SETTINGS = (
    "cpu_guarantee",
    "cpu_limit",
    "mem_guarantee",
    "mem_limit",
    "extra_resource_guarantees",
    "extra_resource_limits",
    "node_selector",
    "priority_class_name",
    "extra_container_config",
    "extra_pod_config",
)
_LIST_SETTINGS = (
    "init_containers",
    "extra_containers",
    "tolerations",
    "node_affinity_required",
    "pod_affinity_required",
    "pod_anti_affinity_required",
)
_VISIBLE_DEVICES = "NVIDIA_VISIBLE_DEVICES"
_MAX_REMEMBERED = 2048
_specs: dict[str, PodSpec] = {}


def as_list(setting: list[Any] | dict[str, Any]) -> list[Any]:
    """KubeSpawner takes many lists as dicts too, in the order of their keys."""
    return [setting[key] for key in sorted(setting)] if isinstance(setting, dict) else setting


def scheduling_settings(spawner: KubeSpawner) -> dict[str, Any]:
    settings = {name: getattr(spawner, name) for name in _SIZE_SETTINGS}
    return settings | {name: as_list(getattr(spawner, name)) for name in _LIST_SETTINGS}


def estimated_spec(spawner: KubeSpawner) -> PodSpec:
    """The pod as the settings stand. Equal settings give the same object, for any user."""
    settings, shifts = scheduling_settings(spawner), has_shifts(spawner.hubslice.catalog)
    key = repr((settings, shifts))
    if key not in _specs:
        if len(_specs) >= _MAX_REMEMBERED:
            _specs.clear()
        pod = make_pod("estimate", None, 8888, "image", None, **settings)
        if shifts:
            follow_shifts(spawner, pod)
        _specs[key] = final_spec(spawner, pod)
    return _specs[key]


def estimate_of(spawner: KubeSpawner) -> PodEstimate:
    secrets = spawner.image_pull_secrets
    listed = [secrets] if isinstance(secrets, str) else secrets
    names = tuple(each if isinstance(each, str) else each["name"] for each in listed if each)
    scheduler = spawner.scheduler_name or ""
    return PodEstimate(estimated_spec(spawner), spawner.namespace, spawner.image, names, scheduler)


def size_of(spawner: KubeSpawner) -> Size:
    cpu, cpu_limit = (
        kubernetes_amount("cpu", n or 0) for n in (spawner.cpu_guarantee, spawner.cpu_limit)
    )
    memory, memory_limit = spawner.mem_guarantee or 0, spawner.mem_limit or 0
    return Size(cpu or cpu_limit, memory or memory_limit, cpu_limit, memory_limit)


def size_settings(size: Size) -> dict[str, float]:
    amounts = (size.cpu / 1000, size.memory, size.cpu_limit / 1000, size.memory_limit)
    names = ("cpu_guarantee", "mem_guarantee", "cpu_limit", "mem_limit")
    return {name: amount for name, amount in zip(names, amounts, strict=True) if amount}


def final_spec(spawner: KubeSpawner, pod: Any) -> PodSpec:
    return shared_spec(spawner.api.api_client.sanitize_for_serialization(pod.spec))


def lower_limits(spawner: KubeSpawner, pod: Any, sizes: Sequence[MainSize]) -> None:
    """Of the notebook's container, whose environment tells its programs the same."""
    main = spawner.api.api_client.sanitize_for_serialization(pod.spec.containers[0])
    resources = main.setdefault("resources", {})
    for resource, guarantee, limit in sizes:
        assert limit is not None
        unit, suffix, name = (1000, "m", "CPU") if resource == "cpu" else (1, "", "MEM")
        # Kubernetes would guarantee the whole limit to a container that states no guarantee.
        for kind, amount in (("requests", guarantee), ("limits", limit)):
            stated = {resource: f"{int(amount * unit)}{suffix}"}
            resources[kind] = (resources.get(kind) or {}) | stated
        others = [each for each in main.get("env", ()) if each["name"] != f"{name}_LIMIT"]
        value = str(float(limit) if resource == "cpu" else int(limit))
        main["env"] = [*others, {"name": f"{name}_LIMIT", "value": value}]
    pod.spec.containers[0] = main


def hide_gpus(spawner: KubeSpawner, pod: Any, declared: GpuRequest | None) -> None:
    """CUDA images ask for every GPU of the node. A device plugin overrides that only when asked."""
    serialize = spawner.api.api_client.sanitize_for_serialization
    for container in [*pod.spec.containers, *(pod.spec.init_containers or ())]:
        # Hooks and raw overrides leave dicts and models side by side.
        plain = serialize(container)
        resources = plain.get("resources", {})
        asked = (resources.get("requests") or {}) | (resources.get("limits") or {})
        if resources.get("claims") or any(
            name.startswith("nvidia.com/") or (declared and name == declared.resource)
            for name, count in asked.items()
            if str(count or 0) != "0"
        ):
            continue
        env = container.get("env") if isinstance(container, dict) else container.env
        env = [
            variable for variable in env or () if serialize(variable)["name"] != _VISIBLE_DEVICES
        ]
        env.append(V1EnvVar(name=_VISIBLE_DEVICES, value="void"))
        if isinstance(container, dict):
            container["env"] = env
        else:
            container.env = env
