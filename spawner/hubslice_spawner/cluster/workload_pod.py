"""A workload's pod, read for whose it is, what it holds, and when it began and ended."""

from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from hubslice_config.periods import seconds

from ..policy.sizes import Size
from ..policy.stamp import ANNOTATION, Stamp
from ..store.workloads import WorkloadKey
from .amounts import Amounts, amounts, given_to, held_by
from .objects import Container, ContainerStatus, Pod, Resources
from .pod_watches import Json

_USER = "hub.jupyter.org/username"
_SERVER = "hub.jupyter.org/servername"
MAIN_CONTAINER = "notebook"
"""As KubeSpawner names it."""
FINISHED = ("Succeeded", "Failed")


class FoundPod(NamedTuple):
    """Before it is known whether it is ours."""

    key: str
    uid: str
    user: str
    name: str
    stamp: Stamp | None
    """It may be another installation's, or a copy of another pod's."""
    requests: Amounts
    selector: dict[str, str]
    node: str
    claims: int
    hub_address: str


class WorkloadPod(NamedTuple):
    key: str
    uid: str
    user: str
    name: str
    stamp: Stamp
    """With what it holds: during a resize, the larger of its two sizes."""
    billed: Stamp
    """With what it really has."""
    stamped: bool
    node: str
    bound_at: int | None
    ready: bool
    terminating: bool
    finished: bool
    finished_at: int | None
    fate: str
    """Why it ended, were it to end now."""
    last_oom: int | None
    size: Size
    actual_size: Size
    resize_problem: str
    grace_ends_at: int | None = None
    """Of one that is terminating."""

    @property
    def is_ending(self) -> bool:
        return self.terminating or self.finished

    @property
    def workload(self) -> WorkloadKey:
        return WorkloadKey(self.stamp.kind, self.stamp.account, self.name)


def stamp_on(pod: Json) -> Stamp | None:
    with suppress(KeyError, ValueError):
        return Stamp.decode(pod["metadata"]["annotations"][ANNOTATION])
    return None


def hub_address_of(pod: Json) -> str:
    """The host and port at which it was told to find its hub, if any."""
    return urlsplit(_variable(pod, "JUPYTERHUB_API_URL")).netloc


def token_of(pod: Json) -> str:
    """With which its server speaks to the hub, if any."""
    return _variable(pod, "JUPYTERHUB_API_TOKEN")


def url_of(pod: Json, scheme: str) -> str | None:
    """Of its server, by the pod's own address. None for one that has not come up."""
    address, prefix = pod["status"].get("podIP"), _variable(pod, "JUPYTERHUB_SERVICE_PREFIX")
    main = (each for each in pod["spec"]["containers"] if each["name"] == MAIN_CONTAINER)
    ports = [port["containerPort"] for each in main for port in each.get("ports", ())]
    if not (address and prefix and ports):
        return None
    return f"{scheme}://{f'[{address}]' if ':' in address else address}:{ports[0]}{prefix}"


def _variable(pod: Json, name: str) -> str:
    variables = (each for c in pod["spec"]["containers"] for each in c.get("env", ()))
    return next((each.get("value", "") for each in variables if each["name"] == name), "")


def awaits_restart(pod: Json) -> bool:
    """Its notebook was killed for memory, and the kubelet will start that again."""
    status = pod["status"]
    if status.get("phase") != "Running" or pod["spec"].get("restartPolicy") == "Never":
        return False
    states = (
        c["state"] for c in status.get("containerStatuses", ()) if c["name"] == MAIN_CONTAINER
    )
    ends = (state.get("terminated", {}) for state in states)
    return any(end.get("reason") == "OOMKilled" and end.get("exitCode") for end in ends)


def found_pod(key: str, pod: Json, slim: Pod) -> FoundPod:
    notes, selector = pod["metadata"].get("annotations", {}), pod["spec"].get("nodeSelector", {})
    whose = (notes.get(_USER, ""), notes.get(_SERVER, ""))
    uid, claims = pod["metadata"]["uid"], len(pod["spec"].get("resourceClaims", ()))
    stamp, node, hub = stamp_on(pod), slim.spec.node_name, hub_address_of(pod)
    return FoundPod(key, uid, *whose, stamp, held_by(slim), selector, node, claims, hub)


def read_pod(found: FoundPod, pod: Json, slim: Pod, stamp: Stamp) -> WorkloadPod:
    metadata, spec, status = pod["metadata"], pod["spec"], pod["status"]
    conditions = {c["type"]: c for c in status.get("conditions", ()) if c["status"] == "True"}
    bound = conditions.get("PodScheduled", {}).get("lastTransitionTime")
    containers = status.get("containerStatuses", ())
    ends = [c["state"]["terminated"] for c in containers if "terminated" in c["state"]]
    earlier = [
        c["lastState"]["terminated"] for c in containers if "terminated" in c.get("lastState", ())
    ]
    if any(end.get("reason") == "OOMKilled" for end in ends):
        fate = "out_of_memory"
    elif "DisruptionTarget" in conditions or status.get("reason") == "Evicted":
        fate = "evicted"
    elif status.get("phase") in FINISHED and "deletionTimestamp" not in metadata:
        fate = "exited"
    else:
        fate = "deleted"
    size = _size(slim.spec.containers)
    pending = conditions.get("PodResizePending") or conditions.get("PodResizeInProgress") or {}
    is_current = pending.get("observedGeneration") in (None, metadata.get("generation"))
    deletion = metadata.get("deletionTimestamp")
    return WorkloadPod(
        found.key,
        found.uid,
        found.user,
        found.name,
        stamp.resized(found.requests),
        stamp.resized(given_to(slim)),
        stamped=bool(found.stamp and found.stamp.installation == stamp.installation),
        node=spec.get("nodeName", ""),
        bound_at=seconds(bound or metadata["creationTimestamp"]) if "nodeName" in spec else None,
        ready="Ready" in conditions,
        terminating="deletionTimestamp" in metadata,
        finished=status.get("phase") in FINISHED,
        finished_at=_latest(ends),
        fate=fate,
        last_oom=_latest([end for end in ends + earlier if end.get("reason") == "OOMKilled"]),
        size=size or Size(),
        actual_size=_size(slim.status.container_statuses) or size or Size(),
        resize_problem=pending.get("reason", "") if is_current else "",
        grace_ends_at=seconds(deletion) if deletion else None,
    )


def _size(containers: tuple[Container | ContainerStatus, ...]) -> Size | None:
    resources = next(
        (each.resources for each in containers if each.name == MAIN_CONTAINER), Resources()
    )
    stated = [amounts(resources.requests), amounts(resources.limits)]
    return (
        Size(*(each.get(name, 0) for each in stated for name in ("cpu", "memory")))
        if any(stated)
        else None
    )


def _latest(ends: list[Json]) -> int | None:
    return max((seconds(end["finishedAt"]) for end in ends if end.get("finishedAt")), default=None)
