"""Hands a closed pool's nodes to batch work, and takes them back before it opens.

Each node's state is written on the node, and each round moves it a step towards what the moment
calls for. So a hub that was down, or a clock that jumps, takes no special care.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import aiohttp

from hubslice_config import Catalog
from hubslice_config.opening_hours import Batch, PoolHours

from ..cluster.node_marks import HUB, POOL, UNMARKED, Marking, marking, marks_on, own_part
from ..cluster.occupancy import Occupancy
from ..cluster.own_pods import OwnPods
from ..cluster.placement import NodeFacts
from ..cluster.view import ClusterView
from ..cluster.watch import ApiRefused
from ..policy.handover import Marks, Progress, Shift, Stage, next_marks, seconds_left
from ..policy.hours import Spell
from ..signals import Changes
from .evictor import ENDING, Evictor
from .handover_alerts import HandoverAlerts, some
from .handover_hooks import Handover, HookRunner
from .node_api import NodeApi, Right
from .pool_shifts import PoolShift
from .schedule import OpeningSchedule

log = logging.getLogger(__name__)

_MARKING = (Right("get", "nodes"), Right("patch", "nodes"))
_RIGHTS_SECONDS = 30
_RETRY_SECONDS = 5
_ECHO_SECONDS = 2
_PATIENCE = 120
_STOP_PATIENCE = 900
_AT_ONCE = 8
_CALLED_BACK = (Stage.RECALLING, Stage.CLEARING)
_FAILURES = (ApiRefused, aiohttp.ClientError, OSError)
# For nodes whose pool has lost its hours or is gone, and for all under `mode: observe`.
_DISSOLVED = PoolShift(PoolHours(), Spell(True, None), Shift.DAY, {}, frozenset())


class _Round(NamedTuple):
    """One pool's turn."""

    pool: str
    plan: PoolShift
    lends: bool
    now: int
    busy: Collection[str]
    """The nodes that have a notebook."""

    @property
    def pods(self) -> Batch | None:
        batch = self.plan.hours.batch
        return batch if batch and batch.selects_pods else None

    def clears(self, node: NodeFacts) -> bool:
        """Whether batch pods must leave it now."""
        plan = self.plan
        wanted = node.name in plan.kept or plan.shift not in (Shift.NIGHT, Shift.LATE_NIGHT)
        called_back = marks_on(node.labels).stage in _CALLED_BACK
        return bool(self.pods and wanted and called_back and node.name in plan.nodes)


@dataclass
class HandoverController:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _installation: str
    _schedule: OpeningSchedule
    _occupancy: Occupancy
    _pods: OwnPods
    _view: ClusterView
    _api: NodeApi
    _hooks: HookRunner
    _problems: HandoverAlerts
    _changes: Changes

    def __post_init__(self) -> None:
        self._evictor = Evictor(self._occupancy, self._api)
        self._rights: dict[Right, tuple[bool, int]] = {}
        self._failures: dict[str, tuple[str, int]] = {}  # by pool: why, and when
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._moved = False

    async def rest(self) -> None:
        await asyncio.sleep(0.05 if self._moved else 1)

    async def reconcile(self) -> None:
        now = self._clock()
        enforced = self._catalog().mode == "enforce"
        plans = self._schedule.shifts(self._catalog(), now) if enforced else {}
        self._moved = False
        if not self._view.knows_capacity:
            for pool in plans:
                self._note_blindness(pool)
            self._problems.report(now, complete=not plans)
            return

        tended = self._tended(plans)
        stages = {n.name: marks_on(n.labels).stage for ns in tended.values() for n in ns}
        self._hooks.forget_but(stages)
        self._evictor.forget_but({name for name in stages if stages[name] in _CALLED_BACK})
        busy = {pod.node for pod in self._pods.by_key.values() if not pod.finished}
        for pool, nodes in tended.items():
            why, failed_at = self._failures.get(pool, ("", 0))
            if not failed_at <= now < failed_at + _RETRY_SECONDS:
                why = await self._tend(pool, plans.get(pool, _DISSOLVED), nodes, busy, now)
                self._failures[pool] = (why, now if why else 0)
            if why:
                self._problems.note(pool, "api", f"its nodes cannot be changed ({why})", 15)
        self._problems.report(now, complete=not any(self._failures[p][0] for p in tended))

    def _note_blindness(self, pool: str) -> None:
        if rules := self._view.rules_for_capacity():
            self._problems.note(pool, "sight", f"the hub lacks the RBAC rule {' and '.join(rules)}")
        else:
            self._problems.note(pool, "sight", "the hub cannot see the cluster", _PATIENCE)

    def _tended(self, plans: dict[str, PoolShift]) -> dict[str, list[NodeFacts]]:
        """The nodes to look after. A loan always ends under the pool that made it."""
        homes = {name: pool for pool, plan in plans.items() for name in plan.nodes}
        tended: dict[str, list[NodeFacts]] = {pool: [] for pool in plans}
        foreign = defaultdict(list)
        for name, node in self._occupancy.nodes.items():
            if name not in homes and HUB not in node.labels:
                continue
            if own_part(node).installations - {self._installation}:
                foreign[homes.get(name)].append(name)
            elif name in homes and not (POOL in node.labels and marks_on(node.labels).is_away):
                tended[homes[name]].append(node)
            else:
                tended.setdefault(node.labels.get(POOL, ""), []).append(node)
        for pool in plans.keys() & foreign.keys():
            what = f"{some('node', foreign[pool])} bear another hub's marks, and are left alone"
            self._problems.note(pool, "foreign", what)
        return tended

    async def _tend(
        self, pool: str, plan: PoolShift, nodes: list[NodeFacts], busy: Collection[str], now: int
    ) -> str:
        """Returns why a request failed, if one did."""
        batch = plan.hours.batch
        namespaces = (batch.namespaces or [""]) if batch and batch.selects_pods else []
        needed = [*_MARKING, *(Right("create", "pods/eviction", each) for each in namespaces)]
        try:
            lacking = [right for right in needed if not await self._may(right, now)]
        except _FAILURES as error:
            return _cause(error)
        if lacking:
            rules = " and ".join(right.rule for right in lacking)
            self._problems.note(pool, "rights", f"the hub lacks the RBAC rule {rules}")
            if any(right in _MARKING for right in lacking):
                return ""
        # What we could not take back, we do not lend.
        turn = _Round(pool, plan, batch is not None and not lacking, now, busy)
        unsettled = [n for n in nodes if turn.clears(n) or own_part(n) != self._wanted(turn, n)]
        outcomes = await asyncio.gather(*(self._step(turn, node) for node in unsettled))
        self._call_hooks(turn, nodes)
        self._note_delays(turn, nodes, {k: v for left, _ in outcomes for k, v in left.items()})
        return next((why for _, why in outcomes if why), "")

    async def _may(self, right: Right, now: int) -> bool:
        allowed, asked_at = self._rights.get(right, (False, 0))
        if not asked_at <= now < asked_at + _RIGHTS_SECONDS:
            allowed = await self._api.may(right)
            self._rights[right] = (allowed, now)
        return allowed

    async def _step(self, turn: _Round, node: NodeFacts) -> tuple[dict[str, str], str]:
        """Returns the batch pods that are left on it, and why a request failed."""
        left: dict[str, str] = {}
        failure, plan = "", turn.plan
        async with self._slots:
            if turn.pods and turn.clears(node):
                grace = seconds_left(plan.spell, turn.now, node.name in plan.kept)
                try:
                    left = await self._evictor.clear(node.name, turn.pods, grace, turn.now)
                except _FAILURES as error:  # which must not keep the node from opening
                    failure = _cause(error)
            try:
                await self._mark(node, self._wanted(turn, node, not (left or failure)))
            except _FAILURES as error:
                failure = _cause(error)
        return left, failure

    def _wanted(self, turn: _Round, node: NodeFacts, batch_gone: bool = True) -> Marking:
        name, marks = node.name, marks_on(node.labels)
        plan = turn.plan if name in turn.plan.nodes else _DISSOLVED
        if turn.pods and HUB not in node.labels:  # batch work may have got there before our taint
            marks, batch_gone = Marks(stage=Stage.CLEARING), False
        progress = Progress(
            name not in turn.busy, self._hooks.is_done(name, marks.stage), batch_gone
        )
        terms = {"kept": name in plan.kept, "keeps": bool(plan.hours.keep), "lends": turn.lends}
        marks = next_marks(marks, plan.shift, progress, **terms)
        if plan is _DISSOLVED and marks == Marks():
            return UNMARKED
        # Another pool may take it on, and no batch work is to slip in between.
        bars_batch = turn.pods is not None or plan is _DISSOLVED
        return marking(marks, self._installation, turn.pool, bars_batch)

    async def _mark(self, node: NodeFacts, wanted: Marking) -> None:
        if own_part(node) == wanted:
            return
        await self._api.mark(node, wanted)
        log.info("HubSlice marks node %s: %s", node.name, wanted.labels or "as it was")
        self._moved |= await self._changes.until(
            lambda: self._occupancy.nodes.get(node.name) is not node, None, _ECHO_SECONDS
        )

    def _as_they_are(self, nodes: list[NodeFacts]) -> Iterator[tuple[str, Marks]]:
        for node in nodes:
            if current := self._occupancy.nodes.get(node.name):
                yield node.name, marks_on(current.labels)

    def _call_hooks(self, turn: _Round, nodes: list[NodeFacts]) -> None:
        names = defaultdict(list)
        for name, marks in self._as_they_are(nodes):
            if not self._hooks.is_done(name, marks.stage):
                names[marks.stage].append(name)
        waiting = {}
        for stage, group in names.items():
            left = 0
            if stage is Stage.RECALLING:
                left = seconds_left(turn.plan.spell, turn.now, turn.plan.kept.issuperset(group))
            waiting[stage] = Handover(turn.pool, tuple(sorted(group)), left)
        if why := self._hooks.pursue(waiting, turn.pool, turn.now):
            self._problems.note(turn.pool, "hook", why)

    def _note_delays(self, turn: _Round, nodes: list[NodeFacts], left: dict[str, str]) -> None:
        pool, plan, note = turn.pool, turn.plan, self._problems.note
        overdue = not seconds_left(plan.spell, turn.now, kept=False)
        for why in set(left.values()):
            if overdue or why != ENDING:
                pods = some("pod", [pod for pod in left if left[pod] == why])
                note(pool, why, f"{pods} {why}", _PATIENCE if why == ENDING else 0)

        def delayed(kind: str, names: list[str], what: str, patience: int) -> None:
            if names:
                note(pool, kind, f"{some('node', names)} {what}", patience)

        marked = dict(self._as_they_are(nodes))
        if turn.lends and plan.shift is Shift.NIGHT:
            busy = [
                n for n, it in marked.items() if it.closed and not it.is_away and n in turn.busy
            ]
            delayed("busy", busy, "still have notebooks", _STOP_PATIENCE)
        lending = [name for name, marks in marked.items() if marks.stage is Stage.LENDING]
        delayed("lending", lending, "wait for the closing hook", _STOP_PATIENCE)
        away = [name for name, marks in marked.items() if marks.stage is Stage.RECALLING]
        wanted = [name for name in away if overdue or name in plan.kept]
        delayed("recalling", wanted, "stay closed until the opening hook is done", _PATIENCE)


def _cause(error: Exception) -> str:
    """Without the details that change from try to try, each of which would be a new alert."""
    return f"HTTP {error.status}" if isinstance(error, ApiRefused) else type(error).__name__
