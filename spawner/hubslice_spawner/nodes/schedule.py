"""What the opening hours mean for starts and for running servers."""

import logging
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import NamedTuple

from hubslice_config import Catalog, Pool
from hubslice_config.node_kinds import host_among, narrower_pools

from ..cluster.node_marks import KEPT, POOL
from ..cluster.nodes import Nodes
from ..cluster.occupancy import Occupancy
from ..cluster.own_pods import OwnPods
from ..cluster.workload_pod import WorkloadPod
from ..policy.decision import Opening
from ..policy.handover import EARLY_SECONDS, LAST_CALL_SECONDS, Shift, count_to_keep
from ..policy.hours import Hours, hours_of, spell_at, when
from ..policy.stops import Stop
from .pool_shifts import PoolShift, pool_shifts

log = logging.getLogger(__name__)

CLOSING = "closing"
_POOL_CLOSES = "its pool closes"
_TEMPLATE_CLOSES = "its opening hours end"
_ALWAYS = Opening()


class _Kept(NamedTuple):
    """What stays open outside a pool's hours."""

    nodes: int
    out_of: int
    closes_newcomers: bool
    """An autoscaler could add a node, which would be closed as it came."""


class OpeningSchedule:
    def __init__(self, occupancy: Occupancy, nodes: Nodes, pods: OwnPods) -> None:
        self._occupancy, self._nodes, self._pods = occupancy, nodes, pods
        self._shifts: tuple[Catalog | None, int, int, dict[str, PoolShift]] = (None, 0, 0, {})

    def shifts(self, catalog: Catalog, now: int) -> dict[str, PoolShift]:
        """The stops and the handover follow this one choice of nodes."""
        version = self._occupancy.version
        if self._shifts[0] is not catalog or self._shifts[1:3] != (now, version):
            nodes, pods = self._occupancy.nodes.values(), self._pods.by_key.values()
            self._shifts = (catalog, now, version, pool_shifts(catalog, nodes, pods, now))
        return self._shifts[3]

    def opening(self, catalog: Catalog, template: str, pool: str | None, now: int) -> Opening:
        own = _own_hours(catalog, template, pool)
        shared = hours_of(catalog, pool=pool)
        if not (own or shared):
            return _ALWAYS
        kept = self._kept_of(pool, catalog.pools[pool], shared, now) if pool and shared else None
        # Hours are whole minutes, so nothing that is said of them changes within one.
        return _opening(own, shared, kept, catalog.time_zone, now - now % 60)

    def _kept_of(self, name: str, pool: Pool, hours: Hours, now: int) -> _Kept | None:
        """None if the whole pool closes."""
        if not (pool.hours and pool.hours.keep):
            return None
        share, nodes = pool.hours.kept_share, self._occupancy.count_nodes(pool.labels)
        if not nodes:  # the first to come will stay
            return _Kept(0, 0, False) if pool.autoscale and self._nodes.live else None
        if spell_at(hours, now).open:
            count = count_to_keep(share, nodes)
        else:  # without our marks, nothing would steer a start to a node that stays
            count = self._occupancy.count_nodes({POOL: name, KEPT: "true"})
        return _Kept(count, nodes, pool.autoscale is not None and share < 1) if count else None

    def stop_of(self, catalog: Catalog, pod: WorkloadPod, now: int) -> Stop | None:
        stamp, pools = pod.stamp, {pod.stamp.pool}
        if node := self._occupancy.nodes.get(pod.node):
            # Whatever it was started as, it cannot stay on a node that closes.
            host = host_among(catalog, narrower_pools(catalog, None), node.labels)
            hours = catalog.pools[host].hours if host else None
            is_narrower = hours and host in narrower_pools(catalog, stamp.pool)
            pools |= {host} if hours and (hours.marks_nodes or is_narrower) else set()
        stops = [self._pool_stop(catalog, pool, pod.node, now) for pool in pools if pool]
        stops.append(_stop(_own_hours(catalog, stamp.template, stamp.pool), now, _TEMPLATE_CLOSES))
        return min(filter(None, stops), default=None)

    def _pool_stop(self, catalog: Catalog, name: str, node: str, now: int) -> Stop | None:
        pool = catalog.pools.get(name)
        if not (pool and pool.hours):
            return None
        if pool.hours.keep:
            plan = self.shifts(catalog, now)[name]
            stays = node in plan.kept or node not in plan.nodes or plan.shift is Shift.DAY
            if stays and not self._nodes.never_seen:
                return None
        return _stop(hours_of(catalog, pool=name), now, _POOL_CLOSES)


def _own_hours(catalog: Catalog, name: str, pool: str | None) -> Hours:
    template = catalog.templates.get(name)
    return hours_of(catalog, pool=pool, template=name)[-1:] if template and template.hours else ()


def _stop(hours: Hours, now: int, reason: str) -> Stop | None:
    spell = spell_at(hours, now)
    if not spell.open:
        if spell.until is None or spell.until - now > EARLY_SECONDS:
            return Stop(now, CLOSING, reason)
        spell = spell_at(hours, spell.until)
    return Stop(spell.until, CLOSING, reason) if spell.until else None


@lru_cache(maxsize=2048)
def _opening(
    own: Hours, shared: Hours, kept: _Kept | None, home: tzinfo | None, now: int
) -> Opening:
    """From a template's `own` hours, and those that are `shared` by its pool."""
    binding = own if kept else shared + own
    zone = (shared + own)[-1][1]

    def at(moment: int, *, ending: bool = False, bare: bool = False) -> str:
        named = f" {datetime.fromtimestamp(moment, UTC).astimezone(zone):%Z}"
        return when(moment, now, zone, ending=ending, bare=bare) + (named if zone != home else "")

    spell = spell_at(binding, now)
    if not spell.open:
        if spell.until is None:
            return Opening("It is closed, and no opening is planned. Pick another one.", "Closed")
        opens = at(spell.until)
        return Opening(
            f"It is closed now, and opens {opens}.", f"Opens {opens}", opens_at=spell.until
        )

    stops = (_stop(own, now, _TEMPLATE_CLOSES), None if kept else _stop(shared, now, _POOL_CLOSES))
    stop = min(filter(None, stops), default=None)
    notes = [f"Closes {at(stop.at, ending=True)}"] if stop else []
    rest, (is_open, change) = "", spell_at(shared, now)
    if kept and kept.nodes < kept.out_of:
        share = f"{kept.nodes} of its {kept.out_of} nodes"
        if not is_open:
            until = f" until {at(change, bare=True)}" if change else ""
            notes.insert(0, f"Only {share} {'is' if kept.nodes == 1 else 'are'} open{until}")
            rest = f"The others open {at(change)}." if change else "The others are closed."
        elif change and not (stop and stop.at <= change):
            notes = [f"Closes {at(change, ending=True)}, except for {share}"]
        if is_open and change and change - now <= LAST_CALL_SECONDS:
            rest = f"The others close {at(change, ending=True)}."
    elif kept and kept.closes_newcomers and not is_open:
        rest = f"More can be added {at(change)}." if change else "No more are added."
    return Opening("", ". ".join(notes), stop, rest)
