"""The API calls that a handover takes. Each raises `ApiRefused` as the API server answers."""

from http import HTTPStatus
from typing import Any, NamedTuple

import msgspec

from ..cluster.node_marks import LABELS, TAINTS, Marking, own_part
from ..cluster.objects import Node, Slim, Toleration
from ..cluster.placement import NodeFacts
from ..cluster.watch import ApiRefused, Kind, call
from ..cluster.workload_pod import FINISHED

_TRIES = 5


class Right(NamedTuple):
    verb: str
    resource: str
    namespace: str = ""

    @property
    def rule(self) -> str:
        where = (
            f"a ClusterRole or a Role in {self.namespace}" if self.namespace else "a ClusterRole"
        )
        return f'{{apiGroups: [""], resources: [{self.resource}], verbs: [{self.verb}]}} in {where}'


class _Owner(Slim, frozen=True):
    kind: str = ""


class _Metadata(Slim, frozen=True):
    name: str
    namespace: str
    uid: str
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[_Owner, ...] = ()
    deletion_timestamp: str | None = None


class _Spec(Slim, frozen=True):
    tolerations: tuple[Toleration, ...] = ()


class BatchPod(Slim, frozen=True):
    """A pod on a node that is being taken back."""

    metadata: _Metadata
    spec: _Spec

    @property
    def key(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"


class _BatchPods(Slim, frozen=True):
    items: tuple[BatchPod, ...] | None = None


class NodeApi:
    def __init__(self, api: Any) -> None:
        self._api = api

    async def may(self, right: Right) -> bool:
        resource, _, subresource = right.resource.partition("/")
        asked = right._asdict() | {"resource": resource, "subresource": subresource}
        path = Kind("selfsubjectaccessreviews", "authorization.k8s.io").path
        async with call(self._api, "POST", path, {}, {"spec": {"resourceAttributes": asked}}) as it:
            return bool((await it.json())["status"]["allowed"])

    async def mark(self, seen: NodeFacts, marking: Marking) -> None:
        """Put this in place of our marks, unless the node is gone or those are not as `seen`."""
        path = f"{Kind('nodes').path}/{seen.name}"
        for tries_left in reversed(range(_TRIES)):
            try:
                async with call(self._api, "GET", path, {}) as response:
                    node = await response.json()
                if own_part(NodeFacts.of(msgspec.convert(node, Node))) != own_part(seen):
                    return
                others = [
                    taint
                    for taint in node["spec"].get("taints", ())
                    if taint["key"] not in TAINTS or taint["effect"] != "NoSchedule"
                ]
                own = [msgspec.to_builtins(taint) for taint in sorted(marking.taints, key=str)]
                # The list of taints is replaced whole. With the version, nobody's change is lost.
                metadata = {
                    "resourceVersion": node["metadata"]["resourceVersion"],
                    "labels": {label: marking.labels.get(label) for label in LABELS},
                }
                patch = {"metadata": metadata, "spec": {"taints": others + own}}
                async with call(self._api, "PATCH", path, {}, patch):
                    return
            except ApiRefused as error:
                if error.status == HTTPStatus.NOT_FOUND:
                    return
                if error.status != HTTPStatus.CONFLICT or not tries_left:
                    raise

    async def pods_on(self, node: str) -> tuple[BatchPod, ...]:
        fields = [f"spec.nodeName={node}", *(f"status.phase!={phase}" for phase in FINISHED)]
        query = {"fieldSelector": ",".join(fields)}
        async with call(self._api, "GET", Kind("pods").path, query) as response:
            return msgspec.json.decode(await response.read(), type=_BatchPods).items or ()

    async def evict(self, pod: BatchPod, grace: int) -> None:
        """A newer pod of the same name is spared."""
        name, namespace = pod.metadata.name, pod.metadata.namespace
        options = {"gracePeriodSeconds": grace, "preconditions": {"uid": pod.metadata.uid}}
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        path = f"{Kind('pods', namespace=namespace).path}/{name}/eviction"
        try:
            async with call(self._api, "POST", path, {}, body | {"deleteOptions": options}):
                pass
        except ApiRefused as error:
            if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                raise
