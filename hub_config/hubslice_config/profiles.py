"""Templates as KubeSpawner profiles.

A profile is plain data, so that a hub's own form can draw it. What depends on the hub's settings
or on the user's input is applied afterwards, by `adjustments`.
"""

import html
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from .catalog import Catalog, Pool, Template
from .fields import Size
from .gpu_requests import gpu_request
from .quantities import format_bytes, format_cores, parse_bytes, parse_cores

Profile = dict[str, Any]

TEMPLATE_KEY = "hubslice_template"
"""Marks a profile as made from the template of that name."""

PACKING_LABEL = "hubslice/packed"
_PACKING = {
    "weight": 100,
    "podAffinityTerm": {
        "labelSelector": {"matchLabels": {PACKING_LABEL: "true"}},
        "topologyKey": "kubernetes.io/hostname",
    },
}
_SHM = "/dev/shm"


def compile_profiles(catalog: Catalog) -> list[Profile]:
    return [
        _profile(name, template, catalog.pool_of(template))
        for name, template in catalog.templates.items()
    ]


def _profile(name: str, template: Template, pool: Pool | None) -> Profile:
    override: dict[str, Any] = {}
    if pool and pool.labels:
        override["node_selector"] = dict(pool.labels)
    if template.cpu:
        override |= _size_settings("cpu", template.cpu, float)
    if template.memory:
        override |= _size_settings("mem", template.memory, int)
    resources = {resource: str(count) for resource, count in template.resources.items()}
    if gpu := gpu_request(template, pool):
        resources[gpu.resource] = str(gpu.count)
    if resources:
        override["extra_resource_limits"] = resources
        override["extra_resource_guarantees"] = dict(resources)
    if _packs(template, pool):
        override["extra_labels"] = {PACKING_LABEL: "true"}
    if template.image:
        override["image"] = template.image
    if stop := template.before_stop:
        command = ["sh", "-c", stop.command] if isinstance(stop.command, str) else stop.command
        override["lifecycle_hooks"] = {"preStop": {"exec": {"command": list(command)}}}
        # For evictions. The hub's own stops name their grace themselves.
        override["extra_pod_config"] = {"terminationGracePeriodSeconds": stop.grace}
    if template.environment:
        # KubeSpawner passes these through str.format.
        override["environment"] = {
            key: value.replace("{", "{{").replace("}", "}}")
            for key, value in template.environment.items()
        }
    for key, value in template.kubespawner_override.items():
        mergeable = isinstance(value, dict) and isinstance(override.get(key), dict)
        override[key] = override[key] | value if mergeable else value

    profile: Profile = {
        TEMPLATE_KEY: name,
        "slug": name,
        "display_name": html.escape(template.display_name or name),
        "description": html.escape(template.description),
        "default": template.default,
        "kubespawner_override": override,
    }
    if template.groups is not None:
        profile["allowed_groups"] = template.groups
    if template.images:
        choices = {
            key: {
                "display_name": html.escape(choice.display_name or key),
                "default": choice.default,
                "kubespawner_override": {"image": choice.image},
            }
            for key, choice in template.images.items()
        }
        profile["profile_options"] = {"image": {"display_name": "Image", "choices": choices}}
    return profile


def _size_settings(prefix: str, size: Size[Any], number: Callable[[Any], float]) -> dict[str, Any]:
    """The guarantee is always set, since the hub's own might be above the limit."""
    amounts = {f"{prefix}_guarantee": size.reserved, f"{prefix}_limit": size.ceiling}
    return {setting: number(amount) for setting, amount in amounts.items() if amount}


def _packs(template: Template, pool: Pool | None) -> bool:
    return bool(template.gpu and template.gpu.count and (not pool or (pool.gpu and pool.gpu.pack)))


def adjustments(
    template: Template,
    pool: Pool | None,
    options: Mapping[str, Any],
    current: Callable[[str], list[Any]],
) -> dict[str, Any]:
    """Settings that replace the spawner's, once the profile is loaded.

    `current` gives a list-valued setting as it stands. Applying the result twice changes nothing.
    Raises ValueError for an option outside the template's range.
    """

    def plus(setting: str, items: list[Any]) -> list[Any]:
        return current(setting) + [item for item in items if item not in current(setting)]

    settings = _chosen_sizes(template, options)
    if pool and pool.tolerations:
        own = [toleration.model_dump(exclude_none=True) for toleration in pool.tolerations]
        settings["tolerations"] = plus("tolerations", own)
    if _packs(template, pool):
        settings["pod_affinity_preferred"] = plus("pod_affinity_preferred", [_PACKING])
    gpu = gpu_request(template, pool)
    if gpu and gpu.node_terms:
        settings["node_affinity_required"] = _both(
            current("node_affinity_required"), list(gpu.node_terms)
        )
    if template.shm:
        settings |= _shared_memory(template.shm, current("volumes"), current("volume_mounts"))
    return settings


def _chosen_sizes(template: Template, options: Mapping[str, Any]) -> dict[str, Any]:
    def within(size: Size[Any], amount: Fraction | int, show: Callable[[Any], str]) -> None:
        if not size.min <= amount <= size.max:  # type: ignore[operator]
            raise ValueError(f"choose {show(size.min)} to {show(size.max)}, not {show(amount)}")

    settings: dict[str, Any] = {}
    if template.cpu and template.cpu.max and options.get("cpu") not in (None, ""):
        cores = parse_cores(options["cpu"])
        within(template.cpu, cores, format_cores)
        settings["cpu_guarantee"] = settings["cpu_limit"] = float(cores)
    if template.memory and template.memory.max and options.get("memory") not in (None, ""):
        size = parse_chosen_memory(options["memory"])
        within(template.memory, size, format_bytes)
        settings["mem_guarantee"] = settings["mem_limit"] = size
    return settings


def parse_chosen_memory(typed: object) -> int:
    """The picker's field is in GiB, so here a bare number is too."""
    text = str(typed).strip()
    return parse_bytes(f"{text}Gi" if text[-1:].isdigit() else text)


def _both(terms: list[dict[str, Any]], others: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Node selector terms are alternatives, so requiring two sets of them takes their product."""
    product: list[dict[str, Any]] = []
    for term in terms or [{}]:
        rest = dict(term)
        have = rest.pop("matchExpressions", None) or rest.pop("match_expressions", [])
        if any(all(wanted in have for wanted in other["matchExpressions"]) for other in others):
            product.append(term)
        else:
            product += [rest | {"matchExpressions": have + o["matchExpressions"]} for o in others]
    return product


def _shared_memory(
    size: int, volumes: list[dict[str, Any]], mounts: list[dict[str, Any]]
) -> dict[str, Any]:
    """Takes the place of the hub's own /dev/shm, since two mounts on one path are refused."""
    name = "hubslice-shm"
    kept = [m for m in mounts if m.get("mountPath", m.get("mount_path", "")).rstrip("/") != _SHM]
    return {
        "volumes": [volume for volume in volumes if volume.get("name") != name]
        + [{"name": name, "emptyDir": {"medium": "Memory", "sizeLimit": str(size)}}],
        "volume_mounts": [*kept, {"name": name, "mountPath": _SHM}],
    }
