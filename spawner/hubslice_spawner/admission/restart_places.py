"""Turns what a restart's record says of its two pods into reservations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..cluster.estimate import read_estimate
from ..policy.stamp import Stamp
from ..store.workloads import Restart, WorkloadKey
from .reservations import KeptPod, KeptRestart, Reservations
from .sizing import Candidate, Sizer


@dataclass
class RestartPlaces:
    _sizer: Sizer
    _reservations: Reservations

    def __post_init__(self) -> None:
        self._pod_keys: dict[WorkloadKey, str] = {}

    def keep(self, key: WorkloadKey, restart: Restart) -> None:
        """Under the present catalog. Safe to repeat."""
        if (places := restart.places) is None:
            self.let_go(key)
            return
        old = self._sized(key, places.old, restart.fallback or {})
        new = self._sized(key, places.new, restart.options)
        self._pod_keys[key] = places.pod_key
        kept = KeptRestart(restart.old_run, places.node, old, new)
        self._reservations.keep_restart(places.pod_key, kept)

    def let_go(self, key: WorkloadKey) -> None:
        if pod_key := self._pod_keys.pop(key, None):
            self._reservations.end_restart(pod_key)

    def _sized(self, key: WorkloadKey, estimate: str, options: Mapping[str, Any]) -> KeptPod:
        template, team = options.get("profile") or "", options.get("team")
        sized = self._sizer.size(Candidate(template, read_estimate(estimate).spec, key.kind))
        charge, pool = dict(sized.ask.charge), sized.priced.pool
        return KeptPod(Stamp("", "", key.account, charge, template, pool, team), sized.pod)
