"""Checks a restart into an upgrade before anything stops, and keeps both of its places."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from hubslice_config.charges import Charge

from ..admission.capacity import Capacity
from ..admission.grants import GrantsInForce, size_grants
from ..admission.quotas import QuotaTracker
from ..admission.reservations import Reservations
from ..admission.sizing import Candidate, Sizer
from ..admission.starts import Admission
from ..cluster.own_pods import OwnPods
from ..cluster.placement import Demand
from ..cluster.pod_api import PodApi
from ..policy.availability import Shortage
from ..policy.errors import Refused
from ..policy.sizes import ENLARGED, enlargement
from ..store.upgrade_requests import UpgradeRequest
from ..store.workloads import Restart
from ..workloads.restarts import Restarts
from .requests import Asker, UpgradeRequests
from .storage import Storage, all_of, storage_of


class Plan(NamedTuple):
    """A restart that was found possible. Good until the next `await`."""

    storage: Storage
    charge: Charge
    demand: Demand
    free: int | None


@dataclasses.dataclass
class UpgradeRestarts:
    _clock: Callable[[], int]
    _upgrade_requests: UpgradeRequests
    _restarts: Restarts
    _admission: Admission
    _quotas: QuotaTracker
    _grants: GrantsInForce
    _sizer: Sizer
    _capacity: Capacity
    _reservations: Reservations
    _pods: OwnPods
    _pod_api: PodApi

    async def plan(self, asker: Asker, request: UpgradeRequest) -> Plan:
        """Raises Refused, and stops nothing, if the new server could not start."""
        before = self._upgrade_requests.running(asker)
        if before is None or request.status != "approved" or request.wish.kind == "budget":
            raise Refused(409, "A restart needs a running server and an approved request.")
        storage = await storage_of(self._pods.whole(before.key), self._pod_api)
        payers = await self._quotas.payers(asker.person, [asker.team] if asker.team else [])
        pod = self._upgrade_requests.running(asker)
        if not pod or pod.uid != before.uid or self._restarts.step_of(pod.workload):
            raise Refused(409, "The server is being restarted or stopped already.")
        grants = self._grants.of(payers.person, payers.teams, payers.now)
        if request.grant_id and request.grant_id not in grants:
            raise Refused(409, "The grant has ended.")
        wish, larger = request.wish, None
        candidate = self._upgrade_requests.candidate(asker, wish)
        if wish.kind == "size":
            if asker.menu and wish.template not in asker.menu:
                raise Refused(409, "The hub no longer knows how this server was started.")
            own = size_grants(grants, asker.server_name, wish.template)
            larger = ("", enlargement(self._upgrade_requests.base_size(pod), own))
        with self._reservations.replacing(pod.key, asker.person.account):
            decision = self._admission.decide(candidate, self._quotas.status(payers, larger))
            if decision.refused:
                raise Refused(409, f"{decision.status}. {decision.reason}")
            return self._within_reach(candidate, storage, decision.free)

    def _within_reach(self, candidate: Candidate, storage: Storage, free: int | None) -> Plan:
        pod, ask, _, _ = self._sizer.size(candidate)
        demand = replace(pod.demand, terms=all_of(pod.demand.terms, *storage.terms))
        if storage.terms:
            free, shortage, _ = self._capacity.availability(dataclasses.replace(pod, demand=demand))
            if free == 0 and ask.fixed_pool:
                lacking = "has room" if shortage is Shortage.BUSY else "can run it"
                raise Refused(409, f"No node that can reach your storage {lacking}.")
            storage = storage._replace(unchecked=storage.unchecked or not free)
        return Plan(storage, ask.charge, demand, free)

    def begin(
        self, asker: Asker, request: UpgradeRequest, plan: Plan, options: dict[str, Any]
    ) -> None:
        """`options` are those with which the running server was started."""
        pod, wish = self._upgrade_requests.running(asker), request.wish
        assert pod
        # Should the old one come back, it starts at its own size and grows in place again.
        options = {name: value for name, value in options.items() if name != ENLARGED}
        new = options | {ENLARGED: True} if wish.kind == "size" else {"profile": wish.template}
        new |= {"team": asker.team} if asker.team else {}
        restart = Restart("upgrade", self._clock(), pod.stamp.run, new, options, request.id)
        both_places = self._reservations.restarting(pod, plan.charge, plan.demand)
        self._restarts.begin(pod.workload, restart, meanwhile=both_places)
