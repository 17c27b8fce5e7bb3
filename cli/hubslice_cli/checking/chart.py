"""What the Zero to JupyterHub chart makes of its values, as far as a pod's size and place go."""

from collections.abc import Iterable
from typing import Any

from hubslice_config.values_files import section

_DEFAULTS: dict[str, Any] = {
    "singleuser": {"memory": {"guarantee": "1G"}},
    "scheduling": {
        "userPods": {
            "tolerations": [
                {"key": key, "operator": "Equal", "value": "user", "effect": "NoSchedule"}
                for key in ("hub.jupyter.org/dedicated", "hub.jupyter.org_dedicated")
            ]
        }
    },
}
_USER_NODES = {"key": "hub.jupyter.org/node-purpose", "operator": "In", "values": ["user"]}


def spawner_settings(layers: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Later values are laid over earlier ones, as by Helm."""
    values = _DEFAULTS
    for layer in layers:
        values = _merged(values, layer)
    user, pods = section(values, "singleuser"), section(values, "scheduling", "userPods")
    cpu, memory, image = (section(user, key) for key in ("cpu", "memory", "image"))
    affinity = _listed(section(user, "extraNodeAffinity").get("required"))
    if section(pods, "nodeAffinity").get("matchNodePurpose") == "require":
        affinity.append({"matchExpressions": [_USER_NODES]})
    settings = {
        "image": ":".join(filter(None, [image["name"], image.get("tag")]))
        if "name" in image
        else "",
        "cpu_guarantee": float(cpu.get("guarantee") or 0),
        "cpu_limit": float(cpu.get("limit") or 0),
        "mem_guarantee": _memory(memory.get("guarantee")),
        "mem_limit": _memory(memory.get("limit")),
        "extra_resource_guarantees": section(user, "extraResource", "guarantees"),
        "extra_resource_limits": section(user, "extraResource", "limits"),
        "node_selector": section(user, "nodeSelector"),
        "node_affinity_required": affinity,
        "tolerations": _listed(pods.get("tolerations")) + _listed(user.get("extraTolerations")),
    }
    return {name: value for name, value in settings.items() if value}


def _merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    merged = dict(earlier)
    for key, value in later.items():
        both = isinstance(value, dict) and isinstance(earlier.get(key), dict)
        merged[key] = _merged(earlier[key], value) if both else value
    return {key: value for key, value in merged.items() if value is not None}


def _listed(value: Any) -> list[Any]:
    return list(value.values() if isinstance(value, dict) else value or ())


def _memory(typed: str | None) -> str | int | None:
    return int(typed) if typed and typed.isdigit() else typed
