"""Checks a restart into an upgrade before anything stops."""

from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from ..admission.grants import GrantsInForce, size_grants
from ..admission.quotas import Payers
from ..admission.sizing import Candidate
from ..cluster.workload_pod import WorkloadPod
from ..policy.errors import Refused
from ..policy.sizes import ENLARGED, Enlargement, enlargement
from ..store.ledger import Ledger
from ..store.upgrade_requests import UpgradeRequest
from ..workloads.drivers import Drivers
from ..workloads.restart_plans import Plan, RestartPlanner
from .progress import runs_as_asked
from .requests import Asker, UpgradeRequests


@dataclass
class UpgradeRestarts:
    _upgrade_requests: UpgradeRequests
    _planner: RestartPlanner
    _grants: GrantsInForce
    _drivers: Drivers
    _ledger: Ledger

    def is_done(self, asker: Asker, request: UpgradeRequest) -> bool:
        """Whether the server has the upgrade, so that a restart would only lose its kernels."""
        pod, wish = self._upgrade_requests.running(asker), request.wish
        if not pod or request.status != "approved" or wish.kind == "budget":
            return False
        run, workload = self._ledger.runs.get(pod.stamp.run), self._ledger.workload(pod.workload)
        return bool(run and runs_as_asked(request, run, workload) and pod.actual_size.has(wish))

    async def plan(self, asker: Asker, request: UpgradeRequest) -> Plan:
        """Raises Refused, and stops nothing, if the new server could not start."""
        pod, wish, person = self._upgrade_requests.running(asker), request.wish, asker.person
        if pod is None or request.status != "approved" or wish.kind == "budget":
            raise Refused(409, "A restart needs a running server and an approved request.")
        options: dict[str, Any] = {**dict(wish.choices), "profile": wish.template}
        if wish.kind == "size":
            options = self._planner.options_of(pod) | {ENLARGED: True}
        options["team"] = asker.team
        if wish.kind == "size" and asker.menu:
            await self._check_template(asker, pod, options)

        def sizing(payers: Payers) -> tuple[Candidate, Enlargement | None]:
            grants = self._grants.of(person, payers.teams, payers.now)
            if request.grant_id and request.grant_id not in grants:
                raise Refused(409, "The grant has ended.")
            if self.is_done(asker, request):
                raise Refused(409, "The server has the upgrade already.")
            candidate = self._upgrade_requests.candidate(asker, wish)
            if wish.kind != "size":
                return candidate, None
            own = size_grants(grants, asker.server_name, wish.template)
            return candidate, enlargement(self._upgrade_requests.base_size(pod), own)

        plan = await self._planner.plan("upgrade", person, pod, options, sizing)
        return plan._replace(restart=replace(plan.restart, request_id=request.id))

    async def _check_template(
        self, asker: Asker, pod: WorkloadPod, options: dict[str, Any]
    ) -> None:
        """A larger server starts from its template and choices, which may have changed since."""
        if (usual := asker.menu.get(pod.stamp.template)) is None:
            raise Refused(409, "The hub no longer knows how this server was started.")
        try:
            estimate = await self._drivers[pod.stamp.kind].estimate(pod.workload, options)
        except ValueError as error:
            raise Refused(409, str(error)) from None
        if estimate:
            present = usual._replace(spec=estimate.spec), None
            await self._planner.plan("upgrade", asker.person, pod, options, lambda _: present)
        elif usual.spec:
            raise Refused(409, "The choices that this server was started with are not on offer.")
