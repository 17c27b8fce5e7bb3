"""Places that are promised before a pod holds them: for starts, and across a restart."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from hubslice_config.charges import Charge

from ..cluster.effective_pod import EffectivePod
from ..cluster.occupancy import Occupancy
from ..cluster.own_pods import OwnPods
from ..cluster.workload_pod import WorkloadPod
from ..policy.stamp import Stamp, account_scope
from ..signals import Signals
from .holdings import Holdings
from .promises import Promise, Promises

_KEPT_QUOTA = ("restart", "old-team", "new-team")
_NO_ACCOUNT = "-"


class KeptPod(NamedTuple):
    terms: Stamp
    pod: EffectivePod


class KeptRestart(NamedTuple):
    old_run: str
    old_node: str
    old: KeptPod
    new: KeptPod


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
        self._restarts: dict[str, KeptRestart] = {}
        pods.listen(self._on_pod)
        promises.add_source(self._lay_out)

    @property
    def keeps_places(self) -> bool:
        return bool(self._restarts)

    def on_their_way(self) -> list[EffectivePod]:
        """What ResourceQuotas do not count yet: starts, and servers that may have to come back."""
        away = (it.old.pod for key, it in self._restarts.items() if self._keeps_old(key))
        return [*(pod for _, pod in self._starts.values()), *away]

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

    def restamp(self, change: Callable[[Stamp], Stamp]) -> None:
        """After a renaming. What restarts keep is worked out anew by their own part."""
        for key, (stamp, pod) in self._starts.items():
            self._starts[key] = (change(stamp), pod)
            self._holdings.set(f"start:{key}", self._starts[key][0])

    @contextmanager
    def growing(self, pod: WorkloadPod, extra: Charge) -> Iterator[None]:
        """Count a resize against limits until the pod shows it."""
        self._holdings.set(f"growth:{pod.key}", _anonymous(pod.stamp, extra))
        try:
            yield
        finally:
            self._holdings.set(f"growth:{pod.key}", None)

    def keep_restart(self, key: str, restart: KeptRestart) -> None:
        """Keep both a server's place and its successor's, whichever of the two runs."""
        self._restarts[key] = restart
        self._follow(key)
        self._signals.notify()

    def end_restart(self, key: str) -> None:
        del self._restarts[key]
        for kept in _KEPT_QUOTA:
            self._holdings.set(f"{kept}:{key}", None)
        self._occupancy.vacate(f"old:{key}")
        self._promises.renew()
        self._signals.notify()

    def restarts_into(self, key: str) -> str | None:
        """The template for which a restart keeps a place."""
        return self._restarts[key].new.terms.template if key in self._restarts else None

    def is_restarting(self, key: str) -> bool:
        return key in self._restarts

    def _on_pod(self, key: str, _: WorkloadPod | None, pod: WorkloadPod | None) -> None:
        if pod:
            self.release(key, pod.stamp.run)
        self._holdings.set(key, pod.stamp if pod and not pod.finished else None)
        self._follow(key)

    def _current(self, key: str) -> Stamp | None:
        pod = self._pods.by_key.get(key)
        if key in self._starts:
            return self._starts[key][0]
        return pod.stamp if pod and not pod.finished else None

    def _has_new(self, key: str) -> bool:
        """Whether the successor is starting or running, and so holds its own place."""
        current, restart = self._current(key), self._restarts[key]
        is_another = current and current.run != restart.old_run
        return bool(current and is_another and current.template == restart.new.terms.template)

    def _keeps_old(self, key: str) -> bool:
        """Not while the old server holds its place itself, or is on its way back to it."""
        old = self._pods.by_run.get(self._restarts[key].old_run)
        return not (old and not old.finished) and (not self._current(key) or self._has_new(key))

    def _lay_out(self) -> Iterator[Promise]:
        for key, restart in self._restarts.items():
            if not self._has_new(key):
                own = (key, f"start:{key}", f"old:{key}")
                replaces = next(filter(self._occupancy.place_of, own), "")
                yield Promise(f"new:{key}", restart.new.pod, replaces)

    def _follow(self, key: str) -> None:
        """Have a restart keep just what the pod or start under this key does not hold itself."""
        if not (restart := self._restarts.get(key)):
            return
        current, old, new = self._current(key), restart.old.terms, restart.new.terms
        rest = _beyond((old, new), current)
        self._holdings.set(f"restart:{key}", replace(old, charge=rest, team=None))
        # The two may be paid by different teams, and their owner must count only once.
        for kept, team in (("old", old.team), ("new", None if new.team == old.team else new.team)):
            paid = (each for each in (old, new) if team and each.team == team)
            rest = _beyond(paid, current if current and current.team == team else None)
            self._holdings.set(f"{kept}-team:{key}", Stamp("", "", _NO_ACCOUNT, rest, team=team))
        demand = restart.old.pod.demand
        place = (restart.old_node, demand.priority, demand.requests)
        self._occupancy.put(f"old:{key}", place if self._keeps_old(key) else None)
        self._occupancy.put(f"new:{key}", None)
        self._promises.renew()

    def without_quota_of(self, key: str, account: str) -> AbstractContextManager[None]:
        """Leave out what this server counts against limits."""
        return self._holdings.without(self._holdings_of(key, account))

    def _holdings_of(self, key: str, account: str) -> list[str]:
        held = self._holdings.of(account_scope(account))
        own = [each for each in (key, f"start:{key}") if each in held]
        return own + [f"{kept}:{key}" for kept in _KEPT_QUOTA if f"restart:{key}" in held]

    @contextmanager
    def replacing(self, key: str, account: str) -> Iterator[None]:
        """Leave out all that is kept for this server, and the pod that a start would replace."""
        own = self._holdings_of(key, account)
        if not (own or self._occupancy.place_of(key)):
            yield
            return
        with (
            self._promises.frozen(f"{kept}:{key}" for kept in ("start", "old", "new")),
            self._holdings.without(own),
            self._occupancy.without(key, *own, f"old:{key}", f"new:{key}"),
        ):
            starts, restarts = self._starts, self._restarts
            self._starts = {other: it for other, it in starts.items() if other != key}
            self._restarts = {other: it for other, it in restarts.items() if other != key}
            try:
                yield
            finally:
                self._starts, self._restarts = starts, restarts


def _beyond(wanted: Iterable[Stamp], held: Stamp | None) -> dict[str, Fraction]:
    """What the largest of them takes of each resource, on top of what is held."""
    rest: dict[str, Fraction] = {}
    for stamp in wanted:
        for name, amount in stamp.charge.items():
            more = amount - (held.charge.get(name, 0) if held else 0)
            rest[name] = max(rest.get(name, Fraction(0)), more)
    return rest


def _anonymous(stamp: Stamp, charge: Charge) -> Stamp:
    """Counts against the same limits, and is no run."""
    return replace(stamp, charge=dict(charge), run="", grant_id=None)
