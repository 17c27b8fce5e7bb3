"""Places that are promised before a pod holds them: for starts, and across a restart."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from hubslice_config.charges import Charge

from ..cluster.effective_pod import EffectivePod
from ..cluster.occupancy import Occupancy, Place
from ..cluster.own_pods import OwnPods
from ..cluster.placement import Demand
from ..cluster.workload_pod import WorkloadPod
from ..policy.stamp import Stamp, account_scope
from ..signals import Signals
from .holdings import Holdings
from .promises import Promises


class _Restart(NamedTuple):
    old: Stamp
    old_place: Place | None
    new_charge: Charge
    new_demand: Demand


class Reservations:
    """They bind this hub's own decisions. The scheduler knows nothing of them."""

    def __init__(
        self,
        pods: OwnPods,
        holdings: Holdings,
        occupancy: Occupancy,
        promises: Promises,
        signals: Signals,
    ) -> None:
        self._pods, self._holdings = pods, holdings
        self._occupancy, self._promises, self._signals = occupancy, promises, signals
        self._starts: dict[str, tuple[Stamp, EffectivePod]] = {}  # by pod key
        self._restarts: dict[str, _Restart] = {}
        pods.listen(self._on_pod)

    def on_their_way(self) -> list[EffectivePod]:
        return [pod for _, pod in self._starts.values()]

    def reserve(self, key: str, stamp: Stamp, pod: EffectivePod, node: str | None = None) -> None:
        """Count a start until its own pod shows up in the watch, or it is released."""
        self._starts[key] = (stamp, pod)
        self._follow(key)  # first, so that it can take the place that a restart kept for it
        self._holdings.set(f"start:{key}", stamp)
        if node or not self._promises.kept_from(pod.demand):
            self._occupancy.expect(f"start:{key}", pod.demand, node)
        else:  # it will wait for a node, and must not be taken to get one that is kept from it
            self._occupancy.vacate(f"start:{key}")
        self._signals.notify()

    def release(self, key: str, run: str) -> None:
        if key in self._starts and self._starts[key][0].run == run:
            del self._starts[key]
            self._holdings.set(f"start:{key}", None)
            self._occupancy.vacate(f"start:{key}")
            self._follow(key)
            self._signals.notify()

    @contextmanager
    def growing(self, pod: WorkloadPod, extra: Charge) -> Iterator[None]:
        """Count a resize against limits until the pod shows it."""
        self._holdings.set(f"growth:{pod.key}", _anonymous(pod.stamp, extra))
        try:
            yield
        finally:
            self._holdings.set(f"growth:{pod.key}", None)

    @contextmanager
    def restarting(self, pod: WorkloadPod, charge: Charge, demand: Demand) -> Iterator[None]:
        """Keep both a server's place and its successor's, whichever of the two runs."""
        key = pod.key
        self._restarts[key] = _Restart(pod.stamp, self._occupancy.place_of(key), charge, demand)
        self._follow(key)
        try:
            yield
        finally:
            del self._restarts[key]
            self._holdings.set(f"restart:{key}", None)
            for kept in (f"old:{key}", f"new:{key}"):
                self._occupancy.vacate(kept)
            self._signals.notify()

    def is_restarting(self, key: str) -> bool:
        return key in self._restarts

    def _on_pod(self, key: str, _: WorkloadPod | None, pod: WorkloadPod | None) -> None:
        if pod:
            self.release(key, pod.stamp.run)
        self._holdings.set(key, pod.stamp if pod and not pod.finished else None)
        self._follow(key)

    def _follow(self, key: str) -> None:
        """Have a restart keep just what the pod or start under this key does not hold itself."""
        if not (restart := self._restarts.get(key)):
            return
        pod = self._pods.by_key.get(key)
        current = pod.stamp if pod and not pod.finished else None
        old_runs = current is not None and current.run == restart.old.run
        current = self._starts[key][0] if key in self._starts else current
        held = current.charge if current else {}
        old, new = restart.old.charge, restart.new_charge
        rest = {
            name: Fraction(
                max(old.get(name, 0), new.get(name, 0), held.get(name, 0)) - held.get(name, 0)
            )
            for name in old.keys() | new.keys()
        }
        self._holdings.set(f"restart:{key}", _anonymous(restart.old, rest))
        self._occupancy.put(f"old:{key}", None if old_runs else restart.old_place)
        if current and current.run != restart.old.run:
            self._occupancy.vacate(f"new:{key}")
        else:
            self._occupancy.expect(f"new:{key}", restart.new_demand)

    @contextmanager
    def replacing(self, key: str, account: str) -> Iterator[None]:
        """Leave out all that is kept for this server, and the pod that a start would replace."""
        held = self._holdings.of(account_scope(account))
        own = [each for each in (key, f"start:{key}", f"restart:{key}") if each in held]
        if not (own or self._occupancy.place_of(key)):
            yield
            return
        starts = self._starts
        self._starts = {other: start for other, start in starts.items() if other != key}
        try:
            with (
                self._promises.frozen(f"{kept}:{key}" for kept in ("start", "old", "new")),
                self._holdings.without(own),
                self._occupancy.without(key, *own, f"old:{key}", f"new:{key}"),
            ):
                yield
        finally:
            self._starts = starts


def _anonymous(stamp: Stamp, charge: Charge) -> Stamp:
    """Counts against the same limits, and is no run."""
    return replace(stamp, charge=dict(charge), run="", grant_id=None)
