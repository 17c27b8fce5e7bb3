"""Says which pods are ours, and which run each of them is."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from hubslice_config import Catalog
from hubslice_config.charges import price

from ..admission.sizing import new_stamp
from ..cluster.workload_pod import FoundPod
from ..hub.people import People
from ..policy.people import teams_of
from ..policy.stamp import Stamp
from ..store.ledger import Ledger
from ..store.workloads import WorkloadKey
from .drivers import Drivers


@dataclass
class PodIdentity:
    _catalog: Callable[[], Catalog]
    _people: People
    _ledger: Ledger
    _drivers: Drivers

    def terms_of(self, pod: FoundPod) -> Stamp | None:
        """A pod whose stamp names no run of its own is the run that has its uid."""
        stamp, own_run = pod.stamp, self._ledger.runs.get(pod.uid)
        if not (stamp and stamp.installation == self._ledger.installation):
            return own_run.stamp if own_run else self._adopt(pod)
        run = self._ledger.runs.get(stamp.run)
        is_anothers = run and (run.pod_key != pod.key or run.pod_uid not in ("", pod.uid))
        return replace(stamp, run=pod.uid) if own_run or is_anothers else stamp

    def _adopt(self, pod: FoundPod) -> Stamp | None:
        """One that was started without HubSlice, or by an earlier installation."""
        if not (person := self._people.named(pod.user) if pod.user else None):
            return None
        for kind, driver in self._drivers.items():
            if driver.owns(WorkloadKey(kind, person.account, pod.name), pod.key):
                catalog, template = self._catalog(), pod.stamp.template if pod.stamp else ""
                teams = teams_of(catalog, person)
                return new_stamp(
                    catalog,
                    self._ledger.installation,
                    pod.uid,
                    kind=kind,
                    account=person.account,
                    team=teams[0] if len(teams) == 1 else None,
                    template_name="",
                    priced=price(catalog, template, pod.requests, pod.selector),
                )
        return None
