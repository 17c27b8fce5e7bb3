"""Says which pods are ours, and which run each of them is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from hubslice_config import Catalog
from hubslice_config.charges import own_pool_of, price
from hubslice_config.node_kinds import NodeKind, narrower_pools

from ..admission.landings import kind_of
from ..admission.sizing import charge_fields, new_stamp
from ..cluster.amounts import is_extended
from ..cluster.placement import NodeFacts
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
    _nodes: Mapping[str, NodeFacts]

    def terms_of(self, pod: FoundPod) -> Stamp | None:
        """In today's names, and with the charge that follows from its node."""
        if (stamp := self._identify(pod)) is None:
            return None
        run = self._ledger.runs.get(stamp.run)
        if run and run.stamp.is_placed:  # it keeps that price through any edit
            return run.stamp
        stamp, node = self._ledger.names.current.stamp(stamp), self._nodes.get(pod.node)
        return self._placed(stamp, pod, node) if node else stamp

    def _placed(self, stamp: Stamp, pod: FoundPod, node: NodeFacts) -> Stamp:
        catalog, name = self._catalog(), stamp.template
        hosts = narrower_pools(catalog, own_pool_of(catalog, name, pod.selector))
        kind = kind_of(catalog, hosts, list(filter(is_extended, pod.requests)), node)
        if kind != NodeKind() or stamp.is_highest:
            plain, actual = (
                price(catalog, name, pod.requests, pod.selector, each, pod.claims)
                for each in (NodeKind(), kind)
            )
            if stamp.is_highest or (plain.pool, plain.charge) != (actual.pool, actual.charge):
                stamp = replace(stamp, **charge_fields(actual))
        return replace(stamp, is_placed=True)

    def _identify(self, pod: FoundPod) -> Stamp | None:
        """A pod whose stamp names no run of its own is the run that has its uid."""
        stamp, own_run = pod.stamp, self._ledger.runs.get(pod.uid)
        if not (stamp and stamp.installation == self._ledger.installation):
            if own_run:
                return own_run.stamp
            is_former = stamp and self._drivers.started_here(pod)
            return self._inherit(pod, stamp) if stamp and is_former else self._adopt(pod)
        run = self._ledger.runs.get(stamp.run)
        is_anothers = run and (run.pod_key != pod.key or run.pod_uid not in ("", pod.uid))
        return replace(stamp, run=pod.uid) if own_run or is_anothers else stamp

    def _inherit(self, pod: FoundPod, stamp: Stamp) -> Stamp | None:
        """From before our database was reset. It keeps its terms, and counts for its user's name.

        Whether that user may enter it is judged by the stamp on the pod, and not by this one.
        """
        person = self._people.with_account(stamp.account) or self._people.named(pod.user)
        if person is None:
            return None
        team = stamp.team if stamp.team in self._catalog().teams else None
        whose = {"run": pod.uid, "account": person.account, "team": team}
        return replace(stamp, **whose, booking=None, naming=self._ledger.names.version)

    def _adopt(self, pod: FoundPod) -> Stamp | None:
        """One that was started without HubSlice, or under another address and database."""
        if not (person := self._people.named(pod.user) if pod.user else None):
            return None
        for kind, driver in self._drivers.items():
            if driver.owns(WorkloadKey(kind, person.account, pod.name), pod.key):
                catalog, template = self._catalog(), pod.stamp.template if pod.stamp else ""
                teams = teams_of(catalog, person)
                stamp = new_stamp(
                    catalog,
                    self._ledger.installation,
                    pod.uid,
                    kind=kind,
                    account=person.account,
                    team=teams[0] if len(teams) == 1 else None,
                    template_name="",
                    priced=price(catalog, template, pod.requests, pod.selector, claims=pod.claims),
                )
                return replace(stamp, naming=self._ledger.names.version)
        return None
