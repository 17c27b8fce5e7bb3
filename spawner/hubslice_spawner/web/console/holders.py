"""Who is behind each of a node's occupants, as far as the viewer may know."""

from fractions import Fraction
from typing import NamedTuple

from ...cluster.amounts import Amounts, add, is_extended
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


class Holders:
    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self._parts = viewer, viewer.parts
        self._owners = Owners(self._parts)
        self._runs = {run.pod_key: run for run in self._parts.ledger.runs.values()}

    def on(self, node: str) -> list[answers.Holder]:
        """Each with all that they take there: servers first, and the largest first."""
        taken: dict[Holder, Amounts] = {}
        for key, (_, _, requests) in self._parts.occupancy.occupants_of(node).items():
            add(taken.setdefault(self._behind(key), {}), dict(requests))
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

    def names_on(self, node: str) -> list[str]:
        return [self._behind(key).name for key in self._parts.occupancy.occupants_of(node)]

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
