"""What a kubelet tells the API server about one pod."""

import logging
import time
from collections.abc import Callable
from http import HTTPStatus
from threading import Semaphore

import httpx

from hubslice_cli.local.events import post_event, timestamp
from hubslice_cli.local.kube_api import KubeApi, KubeApiError, Object
from hubslice_cli.local.kubelet.resize import resize_obstacle
from hubslice_cli.local.ports import LOOPBACK

log = logging.getLogger(__name__)

_RESIZE_PENDING = "PodResizePending"
# Every pod has a thread, and hundreds of connections at once are slower than a few.
_requests_in_flight = Semaphore(8)


class Reporter:
    def __init__(self, api: KubeApi, pod: Object) -> None:
        self._api = api
        self._pod = pod
        self._uid = pod["metadata"]["uid"]
        self._path = "/api/v1/namespaces/{namespace}/pods/{name}".format_map(pod["metadata"])
        self._accepted_at = self._started_at = timestamp()
        self._disruption: list[Object] = []

    def node(self) -> Object:
        """The pod's node, or an empty dictionary if there is none by that name."""
        path = f"/api/v1/nodes/{self._pod['spec']['nodeName']}"
        return self._send(lambda: self._api.get(path)) or {}

    def note_disruption(self, pod: Object) -> None:
        """An eviction leaves a condition, which Jobs read once the pod has ended."""
        conditions = pod["status"].get("conditions", [])
        self._disruption = [each for each in conditions if each["type"] == "DisruptionTarget"]

    def waiting(self, reason: str, message: str = "") -> None:
        self._set_status("Pending", {"waiting": {"reason": reason, "message": message}})

    def running(self, address: str) -> None:
        self._started_at = timestamp()
        state = {"running": {"startedAt": self._started_at}}
        self._set_status("Running", state, podIP=address, podIPs=[{"ip": address}])

    def follow_resize(self, pod: Object) -> None:
        """Give a running pod the size that its spec asks for, if its node has the room."""
        status, containers = pod["status"], pod["spec"]["containers"]
        if status["phase"] != "Running":
            return
        conditions = [each for each in status["conditions"] if each["type"] != _RESIZE_PENDING]
        statuses, obstacle = status["containerStatuses"], None
        if [each.get("resources") for each in statuses] != [
            each["resources"] for each in containers
        ]:
            on_node = f"spec.nodeName={pod['spec']['nodeName']}"
            listed = self._send(lambda: self._api.get("/api/v1/pods", fieldSelector=on_node)) or {}
            obstacle = resize_obstacle(pod, self.node(), listed.get("items", []))
            if obstacle:
                conditions.append({"type": _RESIZE_PENDING, "status": "True", "reason": obstacle})
            else:
                self._pod = pod
                pairs = zip(statuses, containers, strict=True)
                statuses = [each | {"resources": wanted["resources"]} for each, wanted in pairs]
        reported = next(
            (c["reason"] for c in status["conditions"] if c["type"] == _RESIZE_PENDING), None
        )
        if (statuses, obstacle) != (status["containerStatuses"], reported):
            update = {"conditions": conditions, "containerStatuses": statuses}
            patch = {"metadata": {"uid": self._uid}, "status": update}
            self._send(lambda: self._api.patch(f"{self._path}/status", patch))

    def exited(self, code: int) -> None:
        terminated = {
            "exitCode": code,
            "reason": "Error" if code else "Completed",
            "startedAt": self._started_at,
            "finishedAt": timestamp(),
        }
        self._set_status("Failed" if code else "Succeeded", {"terminated": terminated})

    def removed(self) -> None:
        self._send(lambda: self._api.delete(self._path, uid=self._uid, gracePeriodSeconds=0))

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        self._send(
            lambda: post_event(
                self._api,
                self._pod,
                source="kubelet",
                reason=reason,
                message=message,
                warning=warning,
            )
        )

    def _set_status(self, phase: str, state: Object, **more: object) -> None:
        ready = phase == "Running"
        conditions = {
            "PodScheduled": True,
            "Initialized": True,
            "ContainersReady": ready,
            "Ready": ready,
        }
        # The time of binding is the scheduler's, and a kubelet leaves it alone.
        bound = [
            c for c in self._pod["status"].get("conditions", []) if c["type"] == "PodScheduled"
        ]
        if bound:
            del conditions["PodScheduled"]
        status = {
            "phase": phase,
            "hostIP": LOOPBACK,
            "startTime": self._accepted_at,
            "conditions": bound
            + self._disruption
            + [
                {"type": name, "status": str(holds), "lastTransitionTime": timestamp()}
                for name, holds in conditions.items()
            ],
            "containerStatuses": [
                _container_status(container, state, ready=ready)
                for container in self._pod["spec"]["containers"]
            ],
            **more,
        }
        # With the uid, the patch is refused if a newer pod has taken the name.
        patch = {"metadata": {"uid": self._uid}, "status": status}
        self._send(lambda: self._api.patch(f"{self._path}/status", patch))

    def _send(self, request: Callable[[], Object | None]) -> Object | None:
        """Outlast an outage of the API server. A refusal mostly means that the pod is gone."""
        while True:
            try:
                with _requests_in_flight:
                    return request()
            except KubeApiError as error:
                log.warning("%s: %s", self._path, error)
                if error.status < HTTPStatus.TOO_MANY_REQUESTS:
                    return None
            except httpx.TransportError as error:
                log.warning("%s: %r", self._path, error)
            time.sleep(0.5)


def _container_status(container: Object, state: Object, *, ready: bool) -> Object:
    return {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "state": state,
        "ready": ready,
        "started": ready,
        "restartCount": 0,
        "resources": container.get("resources", {}),
    }
