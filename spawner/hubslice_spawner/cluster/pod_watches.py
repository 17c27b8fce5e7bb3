"""The hub's own pods and their events, whole, in the form that KubeSpawner reads."""

from collections.abc import Callable
from typing import Any

from ..signals import Signals
from .watch import Kind, Watch

Json = dict[str, Any]


def time_of(event: Json) -> str:
    at = event.get("lastTimestamp") or event.get("eventTime")
    return str(at or event["metadata"]["creationTimestamp"])


class WholePods:
    """Those with one `component` label. It can stand in for KubeSpawner's pod reflector."""

    def __init__(
        self,
        namespace: str | None,
        component: str,
        on_pod: Callable[[str, Json | None], None],
        on_health: Callable[[], None],
    ) -> None:
        self.pods: dict[str, Json] = {}
        self._on_pod = on_pod
        kind = Kind("pods", namespace=namespace, labels=f"component={component}")
        self.watch: Watch[Json] = Watch(kind, dict, self._set, on_health)

    def _set(self, key: str, pod: Json | None) -> None:
        if pod is None:
            self.pods.pop(key, None)
        else:
            pod["metadata"].pop("managedFields", None)  # half of a pod's bulk
            self.pods[key] = pod
        self._on_pod(key, pod)


class PodEvents:
    """Stands where KubeSpawner expects its event reflector."""

    def __init__(self, namespace: str | None, signals: Signals) -> None:
        self._by_pod: dict[str, dict[str, Json]] = {}
        self._pod_of: dict[str, str] = {}
        self._signals = signals
        kind = Kind("events", namespace=namespace, fields="involvedObject.kind=Pod")
        self.watch: Watch[Json] = Watch(kind, dict, self._set, signals.notify)

    def of(self, pod: Json | None) -> list[Json]:
        """Oldest first. A former pod of the same name has other events."""
        events = self._by_pod.get(pod["metadata"]["uid"], {}) if pod else {}
        return sorted(events.values(), key=time_of)

    def forget(self, uid: str) -> None:
        """Those of a pod that is gone, which Kubernetes would keep for an hour."""
        for key in self._by_pod.pop(uid, ()):
            del self._pod_of[key]
            self.watch.forget(key)

    def _set(self, key: str, event: Json | None) -> None:
        if (uid := self._pod_of.pop(key, None)) is not None:
            del self._by_pod[uid][key]
            if not self._by_pod[uid]:
                del self._by_pod[uid]
        if event:
            pod = event["involvedObject"]
            event["metadata"].pop("managedFields", None)
            absent = {"lastTimestamp": None, "eventTime": None, "type": "", "message": ""}
            uid = self._pod_of[key] = pod.get("uid", "")
            self._by_pod.setdefault(uid, {})[key] = absent | event
            self._signals.notify(f"{pod.get('namespace')}/{pod.get('name')}")
