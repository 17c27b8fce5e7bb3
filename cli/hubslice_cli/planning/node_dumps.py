"""Reads nodes, and any pods beside them, as `kubectl get -o json` or `-o yaml` prints them."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml  # type: ignore[import-untyped]
from pydantic import AliasPath, BaseModel, Field, ValidationError

from hubslice_config.fields import Text
from hubslice_config.findings import Unreadable
from hubslice_config.quantities import GIB, kubernetes_amount

from .resources import Resources

MAX_BYTES = 64 * 2**20
_MAX_DEPTH = 64
_EXPECTED = "expected the output of `kubectl get nodes -o json`"


class Taint(BaseModel, frozen=True):
    key: str
    value: Text | None = None
    effect: str

    def __str__(self) -> str:
        return f"{self.key}{f'={self.value}' if self.value else ''}:{self.effect}"


class Node(NamedTuple):
    name: str
    labels: dict[str, str]
    taints: tuple[Taint, ...]
    resources: dict[str, int]
    """What is allocatable, without zeros."""
    room: Resources
    """What DaemonSets leave of that."""
    in_service: bool


class _NodeObject(BaseModel):
    name: Text = Field(validation_alias=AliasPath("metadata", "name"))
    labels: dict[Text, Text | None] | None = Field(
        None, validation_alias=AliasPath("metadata", "labels")
    )
    taints: list[Taint] | None = Field(None, validation_alias=AliasPath("spec", "taints"))
    cordoned: bool | None = Field(None, validation_alias=AliasPath("spec", "unschedulable"))
    allocatable: dict[str, Text] | None = Field(
        None, validation_alias=AliasPath("status", "allocatable")
    )
    conditions: list[dict[str, Any]] | None = Field(
        None, validation_alias=AliasPath("status", "conditions")
    )


class _Container(BaseModel):
    requests: dict[str, Text] = Field({}, validation_alias=AliasPath("resources", "requests"))


class _PodObject(BaseModel):
    node: Text = Field("", validation_alias=AliasPath("spec", "nodeName"))
    owner: str = Field("", validation_alias=AliasPath("metadata", "ownerReferences", 0, "kind"))
    containers: list[_Container] = Field([], validation_alias=AliasPath("spec", "containers"))
    first: list[_Container] = Field([], validation_alias=AliasPath("spec", "initContainers"))


def read_nodes(content: bytes) -> list[Node]:
    """Raises Unreadable."""
    if len(content) > MAX_BYTES:
        raise Unreadable(f"the file is larger than {MAX_BYTES // 2**20} MiB")
    return nodes_in([each for document in _documents(content) for each in _objects(document)])


def nodes_in(objects: list[dict[str, Any]]) -> list[Node]:
    daemons: dict[str, list[_Container]] = defaultdict(list)
    try:
        for each in objects:
            if each["kind"] == "Pod":
                pod = _PodObject.model_validate(each)
                if pod.owner in ("DaemonSet", "Node"):  # the latter owns static pods
                    daemons[pod.node] += pod.containers + pod.first
            elif each["kind"] != "Node":
                raise ValueError(f"it holds a {each['kind']!r:.60}; {_EXPECTED}")
        found = [_NodeObject.model_validate(o) for o in objects if o["kind"] == "Node"]
        nodes = {node.name: _node(node, daemons[node.name]) for node in found}
    except ValidationError as error:
        details = error.errors()[0]
        place = ".".join(map(str, details["loc"]))
        raise Unreadable(f"{place}: {details['msg']}; {_EXPECTED}") from None
    except ValueError as error:
        raise Unreadable(str(error)) from None
    if not nodes:
        raise Unreadable(f"there are no nodes in it; {_EXPECTED}")
    return [nodes[name] for name in sorted(nodes)]


def _node(node: _NodeObject, daemons: list[_Container]) -> Node:
    amounts = {name: kubernetes_amount(name, q) for name, q in (node.allocatable or {}).items()}
    whole = Resources(amounts.get("cpu", 0), amounts.get("memory", 0))
    # Init containers count as if they kept running, which errs on the safe side.
    seen = (
        sum(kubernetes_amount(name, each.requests.get(name, 0)) for each in daemons)
        for name in ("cpu", "memory")
    )
    ready = all(
        str(each.get("status")) == "True"
        for each in node.conditions or ()
        if each.get("type") == "Ready"
    )
    return Node(
        node.name,
        {key: value or "" for key, value in (node.labels or {}).items()},
        tuple(node.taints or ()),
        {name: amount for name, amount in amounts.items() if amount > 0},
        whole.less(Resources(*map(max, seen, _usual_daemons(whole)))),
        ready and not node.cordoned,
    )


def _usual_daemons(node: Resources) -> Resources:
    """Kept free even where no pods are known, or fewer, since more may be installed."""
    return Resources(
        min(max(node.millicores // 10, 500), 1000), min(max(node.memory // 10, GIB), 2 * GIB)
    )


def _documents(content: bytes) -> list[Any]:
    try:
        return [json.loads(content)]
    except (ValueError, RecursionError):
        pass  # JSON is YAML too, so the error comes from there
    try:
        depth = 0
        for event in yaml.parse(content, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:
                raise Unreadable(f"values are nested more than {_MAX_DEPTH} deep; {_EXPECTED}")
            if isinstance(event, yaml.AliasEvent):
                raise Unreadable(f"it has an alias; {_EXPECTED}", event.start_mark.line + 1)
        return list(yaml.load_all(content, yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        raise Unreadable(f"{error.problem}; {_EXPECTED}", error.problem_mark.line + 1) from None
    except Unreadable:
        raise
    except (yaml.YAMLError, ValueError):
        raise Unreadable(f"it is neither JSON nor YAML; {_EXPECTED}") from None


def _objects(document: Any) -> Iterator[dict[str, Any]]:
    """The API server names the kind on the list alone, and kubectl on each item."""
    kind = "Node"
    if isinstance(document, dict) and "items" in document:
        kind, document = (
            str(document.get("kind", "")).removesuffix("List") or kind,
            document["items"],
        )
    for each in document if isinstance(document, list) else [document]:
        if isinstance(each, dict) and "metadata" in each:
            yield {"kind": kind} | each
