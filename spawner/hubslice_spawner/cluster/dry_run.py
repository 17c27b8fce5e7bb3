"""Learns what the cluster's admission plugins add to every pod, from a dry run."""

from typing import Any

import msgspec

from .objects import Scheduling
from .watch import call

_RESOURCE = "hubslice/probe"
_POD = {
    "metadata": {"generateName": "hubslice-dry-run-"},
    "spec": {
        "containers": [
            {
                "name": "probe",
                "image": "never-pulled",
                "resources": {"limits": {"cpu": "500m", "memory": "512Mi", _RESOURCE: "1"}},
                # What the strictest pod security standard asks for.
                "securityContext": {
                    "allowPrivilegeEscalation": False,
                    "capabilities": {"drop": ["ALL"]},
                    "runAsNonRoot": True,
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
            }
        ]
    },
}


async def dry_run_pod(api: Any, namespace: str) -> tuple[Scheduling, bool]:
    """The selector and tolerations added, and whether pods tolerate their resources' taints."""
    path = f"/api/v1/namespaces/{namespace}/pods"
    async with call(api, "POST", path, {"dryRun": "All"}, _POD) as response:
        added = msgspec.convert((await response.json())["spec"], Scheduling)
    general = tuple(toleration for toleration in added.tolerations if toleration.key != _RESOURCE)
    return Scheduling(added.node_selector, general), general != added.tolerations
