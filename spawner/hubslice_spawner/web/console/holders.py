"""Who is behind each of a node's occupants, as far as the viewer may know."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from ...cluster.amounts import Amounts, add, is_extended
from ...cluster.placement import NodeFacts
from ...parts import Parts
from ..answers import console as answers
from .servers import Owners
from .viewer import Viewer

_PROMISES = {
    "start": "a server that is starting",
    "old": "a server that is restarting",
    "new": "a server that is restarting",
    "hold": "the first in line",
    "seat": "a booked seat",
}


class Holder(NamedTuple):
    kind: answers.HolderKind
    """`server`, `pod` of another tenant, `promise`, or `hidden` from a lead."""
    name: str
    detail: str = ""


def is_promise(key: str) -> bool:
    return ":" in key


def occupants_on(parts: Parts, node: NodeFacts) -> Iterator[tuple[str, Amounts]]:
    """Whoever waits for a full node has a claim on it, of which only what is free counts."""
    occupants, left = parts.occupancy.occupants_of(node.name), dict(node.allocatable)
    for key in sorted(occupants, key=is_promise):
        takes = dict(occupants[key][2])
        if is_promise(key):
            takes = {name: min(n, max(left.get(name, n), 0)) for name, n in takes.items()}
            if not any(n for name, n in takes.items() if name != "pods"):
                continue
        for name in takes.keys() & left.keys():
            left[name] -= takes[name]
        yield key, takes


class Holders:
    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self._parts = viewer, viewer.parts
        self._owners = Owners(self._parts)
        self._runs = {run.pod_key: run for run in self._parts.ledger.runs.values()}

    def on(self, node: NodeFacts) -> list[answers.Holder]:
        """Each with all that they take there: servers first, and the largest first."""
        taken: dict[Holder, Amounts] = {}
        for key, takes in occupants_on(self._parts, node):
            add(taken.setdefault(self._behind(key), {}), takes)
        order = sorted(taken, key=lambda each: (each.kind != "server", -taken[each].get("cpu", 0)))
        return [
            answers.Holder(
                *holder,
                cpu=Fraction(taken[holder].get("cpu", 0), 1000),
                memory=taken[holder].get("memory", 0),
                devices={name: n for name, n in taken[holder].items() if n and is_extended(name)},
            )
            for holder in order
        ]

    def words_on(self, node: NodeFacts) -> Iterator[str]:
        """For a search."""
        for key, _ in occupants_on(self._parts, node):
            holder = self._behind(key)
            yield f"{holder.name} {holder.detail}"
            if holder.kind == "server":
                yield self._parts.catalog.title_of(self._parts.pods.by_key[key].stamp.template)

    def _behind(self, key: str) -> Holder:
        if is_promise(key):
            kind, _, pod_key = key.partition(":")
            run = self._runs.get(pod_key)
            owner = self._owners.of(run) if run and self._viewer.sees(run.stamp.team) else ""
            return Holder("promise", f"Kept for {_PROMISES.get(kind, 'later')}", owner)
        server = self._parts.pods.by_key.get(key)
        if not self._viewer.sees(server.stamp.team if server else None):
            return Holder("hidden", "Others")
        if server is None:
            return Holder("pod", key)
        run = self._runs.get(key)
        detail = ", ".join(filter(None, [server.name, server.stamp.template]))
        return Holder("server", self._owners.of(run) if run else server.user, detail)
