"""Events about a pod, as `kubectl describe` and the hub's progress page show them."""

import time
from datetime import UTC, datetime

from hubslice_cli.local.kube_api import KubeApi, Object


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def post_event(
    api: KubeApi, pod: Object, *, source: str, reason: str, message: str, warning: bool = False
) -> None:
    subject = {key: pod["metadata"][key] for key in ("name", "namespace", "uid")}
    now = timestamp()
    api.post(
        f"/api/v1/namespaces/{subject['namespace']}/events",
        {
            "metadata": {"name": f"{subject['name'][:200]}.{time.time_ns():x}"},
            "involvedObject": {"apiVersion": "v1", "kind": "Pod", **subject},
            "source": {"component": source},
            "reportingComponent": source,
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": message,
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        },
    )
