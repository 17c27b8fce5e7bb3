"""Works out from a pod's stamp what a restored database no longer knows of its grants."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import asdict

from hubslice_config import Catalog

from ..admission.quotas import QuotaTracker
from ..cluster.workload_pod import WorkloadPod
from ..store.grants import Grants
from ..store.workloads import LOST_GRANT, Run


@dataclass
class LostGrants:
    _catalog: Callable[[], Catalog]
    _table: Grants
    _quotas: QuotaTracker

    def grant_of(self, pod: WorkloadPod, now: int, is_resumed: bool) -> int | None:
        """The id on its stamp may since have gone to another grant."""
        stamp = pod.stamp
        if stamp.grant_id is None or (is_resumed and stamp.grant_id in self._table.revoked):
            return stamp.grant_id
        grant = self._table.get(stamp.grant_id, stamp.account)
        is_older = grant and grant.granted_at <= (pod.bound_at or now)
        is_same = grant and is_older and grant.wish.template == stamp.template
        return stamp.grant_id if is_same else LOST_GRANT

    async def base_of(self, run: Run, pod: WorkloadPod) -> dict[str, int]:
        """What it goes back to, where it has grown beyond what its owner could pick."""
        began, has = asdict(pod.stamp.size or pod.size), asdict(pod.size)
        grown = [name for name in ("cpu", "memory") if 0 < began[name] < has[name]]
        if not grown:
            return {}
        quota = self._quotas.status(await self._quotas.payers_of(run))
        over = {it.resource for it in quota.limits if it.limit is not None and it.used > it.limit}
        return {
            field: began[field]
            for name in grown
            if name in over or self._is_out_of_range(pod, name)
            for field in (name, f"{name}_limit")
            if 0 < began[field] < has[field]
        }

    def _is_out_of_range(self, pod: WorkloadPod, resource: str) -> bool:
        template = self._catalog().templates.get(pod.stamp.template)
        sizes = getattr(template, resource, None)
        has = pod.size.cpu / 1000 if resource == "cpu" else pod.size.memory
        return sizes is None or bool(has > float(sizes.max or 0))
