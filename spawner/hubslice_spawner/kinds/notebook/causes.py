"""Says in plain words what a starting pod is waiting for."""

from typing import NamedTuple

from ...cluster.pod_watches import Json
from ...cluster.workload_pod import FINISHED


class Cause(NamedTuple):
    message: str
    progress: int
    unschedulable: bool = False
    """No node takes it, and nothing is under way that would change that."""
    fatal: bool = False
    awaits_storage: bool = False


_BAD_IMAGE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_BAD_SETTINGS = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")


def cause_of(pod: Json | None, events: list[Json]) -> Cause:
    """`events` are the pod's, oldest first."""
    if pod is None or "deletionTimestamp" in pod["metadata"]:
        return Cause("The server was removed from the cluster while starting.", 0, fatal=True)
    if pod["status"].get("phase") in FINISHED:
        if pod["status"].get("reason"):
            return Cause("Its node turned the server away. Try again.", 0, fatal=True)
        return Cause("The server's program ended at once. Tell an admin.", 0, fatal=True)
    reasons = [event.get("reason") for event in events]
    return _on_node(pod, reasons) if pod["spec"].get("nodeName") else _unbound(pod, reasons)


def _unbound(pod: Json, reasons: list[str | None]) -> Cause:
    if pod["status"].get("nominatedNodeName"):
        return Cause("Making room on a node.", 25)
    conditions = pod["status"].get("conditions", ())
    refusal = next((c for c in conditions if c.get("reason") == "Unschedulable"), None)
    if refusal is None:
        return Cause("Looking for a node.", 15)
    why = refusal.get("message", "")
    if "unbound immediate PersistentVolumeClaims" in why:
        return Cause("Waiting for your storage to be created.", 20)
    scaling = [r for r in reasons if r in ("TriggeredScaleUp", "Nominated", "NotTriggerScaleUp")]
    if scaling and scaling[-1] != "NotTriggerScaleUp":
        return Cause("Waiting for a new node, which can take a few minutes.", 25)
    if any(
        text in why for text in ("volume node affinity", "PersistentVolume's node", "volume zone")
    ):
        message = "Your storage is in another zone than the nodes that have room. Tell an admin."
    elif "persistentvolumeclaim" in why:
        message = "A volume that this server needs does not exist. Tell an admin."
    elif scaling:
        message = "Waiting for a node: none has room, and the cluster cannot add one now."
    else:
        message = "Waiting for a node: none has room for this server now."
    return Cause(message, 20, unschedulable=True)


def _on_node(pod: Json, reasons: list[str | None]) -> Cause:
    status = pod["status"]
    containers = [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
    for container in containers:
        waiting = container["state"].get("waiting", {}).get("reason")
        if waiting in _BAD_IMAGE:
            return Cause(
                f"The image {container['image']} cannot be downloaded. Check its name, or pick "
                "another.",
                40,
            )
        if waiting in _BAD_SETTINGS:
            return Cause("The server's settings do not work on this cluster. Tell an admin.", 60)
        if waiting == "CrashLoopBackOff":
            ended = container.get("lastState", {}).get("terminated", {})
            if ended.get("reason") == "OOMKilled":
                return Cause("The server runs out of memory as it starts. Pick a larger one.", 70)
            return Cause("The server keeps crashing as it starts. Tell an admin.", 70)
    if status.get("phase") == "Running":
        return Cause("Starting the server.", 80)
    steps = ("Pulling", "Pulled", "FailedMount", "FailedAttachVolume", "SuccessfulAttachVolume")
    match next((reason for reason in reversed(reasons) if reason in steps), None):
        case "Pulling":
            return Cause("Pulling the image, which can take a few minutes on a new node.", 45)
        case "FailedMount" | "FailedAttachVolume":
            return Cause("Waiting for your storage to be attached.", 35, awaits_storage=True)
        case "Pulled":
            return Cause("Starting the server.", 80)
    return Cause("Found a node.", 30)
