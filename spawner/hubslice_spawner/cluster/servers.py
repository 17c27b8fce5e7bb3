"""A notebook's pod, read for whose it is, what it holds, and when it began and ended."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import msgspec

from hubslice_config.charges import reserved

from ..policy.stamp import ANNOTATION, Stamp
from .amounts import Amounts
from .notebooks import Json

_USER = "hub.jupyter.org/username"
_SERVER = "hub.jupyter.org/servername"
FINISHED = ("Succeeded", "Failed")

Adopt = Callable[[str, str, Amounts, dict[str, str]], Stamp]
"""Gives terms to a pod that was started without HubSlice: `(uid, user, requests, selector)`."""


class Server(NamedTuple):
    key: str
    uid: str
    user: str
    name: str
    stamp: Stamp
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


def stamp_on(pod: Json) -> Stamp | None:
    with suppress(KeyError, ValueError):
        return Stamp.decode(pod["metadata"]["annotations"][ANNOTATION])
    return None


def read_server(
    key: str, pod: Json, requests: Amounts, installation: str, adopt: Adopt
) -> Server | None:
    """None for a pod that is not this hub's."""
    metadata, spec, status = pod["metadata"], pod["spec"], pod["status"]
    annotations, own = metadata.get("annotations", {}), stamp_on(pod)
    if _USER not in annotations or (own and own.installation != installation):
        return None
    user = annotations[_USER]
    stamp = own or adopt(metadata["uid"], user, requests, spec.get("nodeSelector", {}))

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
    return Server(
        key,
        metadata["uid"],
        user,
        annotations.get(_SERVER, ""),
        # The pod is the truth: a webhook or a LimitRange may have changed its size.
        msgspec.structs.replace(stamp, charge=stamp.charge | reserved(requests)),
        stamped=own is not None,
        node=spec.get("nodeName", ""),
        bound_at=seconds(bound or metadata["creationTimestamp"]) if "nodeName" in spec else None,
        ready="Ready" in conditions,
        terminating="deletionTimestamp" in metadata,
        finished=status.get("phase") in FINISHED,
        finished_at=_latest(ends),
        fate=fate,
        last_oom=_latest([end for end in ends + earlier if end.get("reason") == "OOMKilled"]),
    )


def seconds(timestamp: str) -> int:
    return int(datetime.fromisoformat(timestamp).timestamp())


def _latest(ends: list[Json]) -> int | None:
    return max((seconds(end["finishedAt"]) for end in ends if end.get("finishedAt")), default=None)
