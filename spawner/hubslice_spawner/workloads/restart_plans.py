"""Judges the start that a restart would make, before anything is stopped for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from hubslice_config import Catalog

from ..admission.quotas import Payers, QuotaTracker
from ..admission.reservations import Reservations
from ..admission.sizing import Candidate, Sizer
from ..admission.starts import Admission
from ..cluster.estimate import PodEstimate
from ..cluster.objects import NodeAffinity, NodeSelector, NodeTerm, PodSpec
from ..cluster.own_pods import OwnPods
from ..cluster.placement import all_of
from ..cluster.pod_api import PodApi
from ..cluster.specs import shared_spec
from ..cluster.storage import Storage, storage_of
from ..cluster.workload_pod import WorkloadPod
from ..policy.decision import State
from ..policy.errors import Refused
from ..policy.payers import team_named_in, with_paying_team
from ..policy.people import Person, teams_of
from ..policy.sizes import ENLARGED, Enlargement
from ..policy.stops import WARNINGS, Stop
from ..policy.words import duration
from ..store.workloads import Places, Restart, WorkloadKey
from .drivers import Drivers, Phase
from .restarts import Restarts

Sizing = Callable[[Payers], tuple[Candidate, Enlargement | None]]
"""Gives the new pod once nothing more is awaited, or raises Refused."""


class Plan(NamedTuple):
    """A restart that was found possible. Good until the next `await`."""

    workload: WorkloadKey
    restart: Restart
    storage: Storage
    free: int | None
    can_go_back: bool
    """Whether the old template would be admitted again."""
    stop: Stop | None
    """Of the new server."""

    @property
    def lasts(self) -> str:
        """In words. Empty if the new server has no known end."""
        return duration(self.stop.at - self.restart.began_at) if self.stop else ""

    def require_consent(self, lose_home: bool) -> None:
        if not (self.storage.home_is_kept or lose_home):
            raise Refused(409, "Your home directory is on no volume, so its files would be lost.")


@dataclass
class RestartPlanner:
    _catalog: Callable[[], Catalog]
    _restarts: Restarts
    _admission: Admission
    _quotas: QuotaTracker
    _sizer: Sizer
    _reservations: Reservations
    _pods: OwnPods
    _pod_api: PodApi
    _drivers: Drivers

    def options_of(self, pod: WorkloadPod) -> dict[str, Any]:
        """With which it would start again, at its own size. Raises Refused unless it runs."""
        instance, now = self._drivers.instance_in(pod), self._pods.going_on(pod.stamp.run)
        if not now or self._restarts.step_of(pod.workload):
            raise Refused(409, "The server is being restarted or stopped already.")
        if not instance or instance.phase is not Phase.RUNNING:
            raise Refused(409, "The server is starting, stopping or out of reach.")
        options = {name: value for name, value in instance.options.items() if name != ENLARGED}
        # The defaults of its start may have changed since.
        known = {"profile": pod.stamp.template, "team": pod.stamp.team}
        return options | {name: value for name, value in known.items() if value}

    async def plan(
        self,
        cause: Literal["upgrade", "waitlist"],
        person: Person,
        pod: WorkloadPod,
        options: dict[str, Any],
        sizing: Sizing,
    ) -> Plan:
        """Raises Refused if a start with these options, in the place of this pod, would be."""
        fallback, options = self.options_of(pod), with_paying_team(self._catalog(), person, options)
        if fallback.get("team") not in teams_of(self._catalog(), person):
            fallback = with_paying_team(
                self._catalog(), person, fallback | {"team": options.get("team")}
            )
        whole = self._pods.whole(pod.key)
        storage = await storage_of(whole, self._pod_api)
        can_go_back = await self._would_admit(person, pod, fallback)
        payers = await self._quotas.payers(person, team_named_in(options))
        self.options_of(pod)  # it may have stopped meanwhile
        candidate, larger = sizing(payers)
        with self._reservations.replacing(pod.key, person.account):
            quota = self._quotas.status(payers, ("", larger) if larger else None)
            decision = self._admission.decide(candidate, quota)
            if decision.refused:
                raise Refused(409, f"{decision.status}. {decision.reason}")
            if storage.terms:
                candidate = within_reach(candidate, storage.terms)
                decision = self._admission.decide(candidate, quota)
                storage = storage._replace(unchecked=storage.unchecked or not decision.free)
        if storage.terms and decision.free == 0 and self._sizer.size(candidate).ask.fixed_pool:
            lacking = "can run it" if decision.state is State.NEVER_FITS else "has room"
            raise Refused(409, f"No node that can reach your storage {lacking}.")
        if (stop := decision.stop) and (left := stop.at - payers.now) < WARNINGS[-1]:
            raise Refused(
                409, f"The new server would stop after {duration(left)}, because {stop.reason}."
            )
        old, new = shared_spec(whole["spec"] | {"nodeName": ""}), candidate.spec or PodSpec()
        places = Places(pod.key, pod.node, PodEstimate(old).encode(), PodEstimate(new).encode())
        restart = Restart(cause, payers.now, pod.stamp.run, options, fallback, places=places)
        return Plan(pod.workload, restart, storage, decision.free, can_go_back, stop)

    async def storage_of(self, pod: WorkloadPod) -> Storage:
        return await storage_of(self._pods.whole(pod.key), self._pod_api)

    async def _would_admit(self, person: Person, pod: WorkloadPod, options: dict[str, Any]) -> bool:
        """Such a start in the place of this pod, were there room for it."""
        if not options.get("profile"):  # the hub has no menu
            return True
        try:
            estimate = await self._drivers[pod.stamp.kind].estimate(pod.workload, options)
        except ValueError:
            return False
        spec = estimate.spec if estimate else None
        candidate = Candidate(options["profile"], spec, pod.stamp.kind)
        payers = await self._quotas.payers(person, team_named_in(options))
        with self._reservations.replacing(pod.key, person.account):
            return not self._admission.given_room(candidate, self._quotas.status(payers))[1].refused


def within_reach(candidate: Candidate, volumes: Sequence[tuple[NodeTerm, ...]]) -> Candidate:
    """Tied to the nodes that can mount the volumes."""
    if (spec := candidate.spec) is None:
        return candidate
    terms = all_of(spec.affinity.node_affinity.required.node_selector_terms, *volumes)
    affinity = replace(spec.affinity, node_affinity=NodeAffinity(NodeSelector(terms)))
    tied = msgspec.json.decode(msgspec.json.encode(replace(spec, affinity=affinity)))
    return candidate._replace(spec=shared_spec(tied))
