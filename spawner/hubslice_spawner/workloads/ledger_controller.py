"""Keeps the ledger in step with the pods.

Each pass compares the two as they stand, so a crash or a missed event is made good by the next.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from ..cluster.nodes import Nodes
from ..cluster.own_pods import OwnPods
from ..cluster.pod_api import PodApi
from ..cluster.workload_pod import WorkloadPod
from ..policy.stamp import Stamp
from ..signals import WORKLOADS, Changes
from ..store.events import Event
from ..store.ledger import Change, Edit, Ending, Ledger
from ..store.workloads import Run, Workload, WorkloadKey
from .drivers import Drivers
from .events import Topic, WorkloadEvents
from .lost_grants import LostGrants
from .pauses import Pauses
from .recorder import RunRecorder
from .wording import ENDINGS

_HEARTBEAT_SECONDS = 5
_POD_MAY_COME_SECONDS = 120


@dataclass
class LedgerController:
    _clock: Callable[[], int]
    _ledger: Ledger
    _pods: OwnPods
    _nodes: Nodes
    _pod_api: PodApi
    _drivers: Drivers
    _recorder: RunRecorder
    _events: WorkloadEvents
    _changes: Changes
    _lost_grants: LostGrants

    def __post_init__(self) -> None:
        self._inherited = set(self._ledger.runs)
        self._may_lag = bool(self._inherited)  # the database may have been restored
        self._in_step: dict[str, tuple[WorkloadPod, Run | None, object]] = {}  # need no second look
        self._seen_version = -1
        self._pauses = Pauses(self._ledger, self._pods.answering, self._clock())

    async def rest(self) -> None:
        await asyncio.sleep(0.2)  # a burst of changes makes one transaction
        if self._seen_version == self._changes.workloads_version:
            await self._changes.wait(WORKLOADS, _HEARTBEAT_SECONDS)

    async def reconcile(self) -> None:
        self._seen_version = self._changes.workloads_version
        if not self._pods.live:
            return
        now, departed, pods = self._clock(), dict(self._pods.departed), dict(self._pods.by_run)
        edits: dict[str, Edit] = {
            run_id: partial(self._end, pod, Ending(gone_at, pod.fate))
            for run_id, (pod, gone_at) in departed.items()
        }
        edits |= await self._compare(pods, now)
        for run_id in self._ledger.runs.keys() - pods.keys() - departed.keys():
            if (run := self._ledger.runs.get(run_id)) and not self._may_yet_come(run, now):
                edits[run_id] = await self._end_unseen(run)
        if edits or not 0 <= now - self._ledger.seen_at < _HEARTBEAT_SECONDS:
            ended = await self._write(edits, now)
            for run_id in departed:
                self._pods.forget_departed(run_id)
            for run, ending in ended:
                await self._record_ending(run, ending)
        self._may_lag = False

    async def _compare(self, pods: dict[str, WorkloadPod], now: int) -> dict[str, Edit]:
        edits: dict[str, Edit] = {}
        in_step = {}
        for run_id, pod in pods.items():
            run = self._ledger.runs.get(run_id)
            if pod.finished:
                if run:
                    ending = Ending(now, pod.fate, estimated=run_id in self._inherited)
                    edits[run_id] = partial(self._end, pod, ending)
                continue
            self._inherited.discard(run_id)
            health, former = self._nodes.health_for(pod), self._in_step.get(run_id)
            if former and former[0] is pod and former[1] is run and former[2] == health:
                in_step[run_id] = former
            elif run is None:
                edits[run_id] = await self._take_up(pod, now)
            elif self._may_lag and _has_outgrown(pod, run):
                base = await self._lost_grants.base_of(run, pod)
                edits[run_id] = partial(self._follow_from, base, pod, now)
            elif self._follow(pod, now, run).run != run:
                edits[run_id] = partial(self._follow, pod, now)
            elif health is None or health.ready:
                in_step[run_id] = (pod, run, health)
        self._in_step = in_step
        return edits

    def _may_yet_come(self, run: Run, now: int) -> bool:
        is_gone = run.id in self._inherited or self._recorder.has_vanished(run.id)
        return not (is_gone or run.pod_uid) and now < run.created_at + _POD_MAY_COME_SECONDS

    async def _write(self, edits: dict[str, Edit], now: int) -> list[tuple[Run, Ending]]:
        """Each workload learns of the runs that came or went. Returns those that ended."""
        ended: list[tuple[Run, Ending]] = []
        steps: dict[WorkloadKey, list[tuple[Run | None, Run | None]]] = {}

        def apply(edit: Edit, before: Run | None) -> Change:
            change = edit(before and self._recorder.as_noted(before))
            if before and change.ending and change.run is None:
                ended.append((before, change.ending))
            if bool(before) != bool(change.run) and (run := before or change.run):
                steps.setdefault(run.workload, []).append((before, change.run))
            return change

        def follow(key: WorkloadKey, workload: Workload) -> Workload:
            driver = self._drivers.get(key.kind)
            for gone, come in steps[key]:
                if gone and not (driver and driver.replaces_pods):
                    workload = workload.stopped_with(gone.id)
                elif come and driver and driver.owns(key, come.pod_key):
                    workload = workload.with_run(come)
            return workload

        for run_id in edits:
            if known := self._ledger.runs.get(run_id) or self._pods.by_run.get(run_id):
                steps[known.workload] = []
        await self._ledger.edit(
            {run_id: partial(apply, edit) for run_id, edit in edits.items()},
            {key: partial(follow, key) for key in steps},
            seen_at=now,
        )
        self._recorder.forget_ended()
        self._pauses.forget_ended()
        return ended

    async def _record_ending(self, run: Run, ending: Ending) -> None:
        """Not where its owner stopped it, nor for a pod that merely bore the workload's stamp."""
        code, key = "forced" if run.stop_reason else ending.reason, run.workload
        is_told = self._events.get(key, Topic.ENDING, run.id)
        if code in ENDINGS and run.id in self._ledger.workload(key).runs and not is_told:
            facts = {"reason": run.stop_reason} if run.stop_reason else {}
            await self._events.record(key, Topic.ENDING, Event(code, ending.at, run.id, facts))

    async def _take_up(self, pod: WorkloadPod, now: int) -> Edit:
        """For a pod without a run: no start of ours created it, or it was thought to be gone."""
        found = Run(pod.stamp, pod.key, pod.user, pod.name, now)
        last = await self._ledger.last_part(pod.stamp.run)
        found = replace(
            found,
            adopted=not (pod.stamped and last),
            grant_id=self._lost_grants.grant_of(pod, now, is_resumed=bool(last)),
            base=await self._lost_grants.base_of(found, pod),
        )
        if last:
            resumed = {"started_at": pod.bound_at, "charged_since": max(last[1], pod.bound_at or 0)}
            found = replace(found, parts=last[0] + 1, **resumed)
        return lambda run: self._follow(pod, now, run or found)

    def _follow_from(
        self, base: dict[str, int], pod: WorkloadPod, now: int, run: Run | None
    ) -> Change:
        return self._follow(pod, now, run and replace(run, base=base | run.base))

    def _follow(self, pod: WorkloadPod, now: int, run: Run | None) -> Change:
        """For a pod that exists: charge from its binding, while its node is there or it answers."""
        if run is None:
            return Change(None)
        run = self._bound(pod, run)
        if run.started_at is None:
            return Change(run)
        billed = self._ledger.names.current.stamp(pod.billed)  # it may have been renamed meanwhile
        if (run.stamp.charge, run.stamp.pool) != (billed.charge, billed.pool):
            return _resized(run, billed, now)
        if billed.is_placed and not run.stamp.is_placed:
            run = replace(run, stamp=billed)
        health = self._nodes.health_for(pod)
        return self._pauses.follow(run, health, now) if health else Change(run)

    def _bound(self, pod: WorkloadPod, run: Run) -> Run:
        if run.started_at is None and pod.bound_at is not None:
            # Nothing is charged for the time before HubSlice came, but a time limit counts it.
            start = max(pod.bound_at, self._ledger.created_at)
            run = replace(
                run,
                stamp=self._ledger.names.current.stamp(pod.billed),
                started_at=pod.bound_at if pod.stamp.max_hours else start,
                charged_since=start,
            )
        return run if run.pod_uid else replace(run, pod_uid=pod.uid)

    def _end(self, pod: WorkloadPod, ending: Ending, run: Run | None) -> Change:
        if run is None:
            return Change(None)  # closed when its containers ended
        if pod.finished and pod.finished_at:
            ending = ending._replace(at=pod.finished_at)
        elif ending.estimated:
            ending = ending._replace(at=self._ledger.seen_at)
        return _close(self._bound(pod, run), ending)

    async def _end_unseen(self, run: Run) -> Edit:
        """For a pod that went while nobody watched. Its events outlive it by about an hour."""
        events = await self._pod_api.events_of(run.pod_key, run.pod_uid, run.created_at)
        last_seen = max(self._ledger.seen_at, *events.values(), 0)
        ending = Ending(last_seen, "deleted" if "Killing" in events else "unknown", estimated=True)

        def edit(run: Run | None) -> Change:
            if run and run.started_at is None and events.keys() & {"Scheduled", "Started"}:
                bound_at = events.get("Scheduled") or events["Started"]
                run = replace(run, started_at=bound_at, charged_since=bound_at)
            return _close(run, ending) if run else Change(None)

        return edit


def _has_outgrown(pod: WorkloadPod, run: Run) -> bool:
    return any(pod.stamp.charge[name] > run.stamp.charge[name] for name in ("cpu", "memory"))


def _resized(run: Run, stamp: Stamp, now: int) -> Change:
    """Each size has a row of its own."""
    if run.charged_since is None:
        return Change(replace(run, stamp=stamp))
    at = max(now, run.charged_since)
    return Change(
        replace(run, stamp=stamp, charged_since=at, parts=run.parts + 1), run, Ending(at, "resized")
    )


def _close(run: Run, ending: Ending) -> Change:
    if run.charged_since is None:
        return Change(None, ending=ending if run.stop_reason else None)
    # The hub also "stops" a server that it finds dead, so the cause of death comes first.
    died = ending.reason in ("out_of_memory", "evicted", "exited")
    reason = run.stop_code if run.stop_reason or not died else ""
    return Change(
        None,
        run,
        Ending(max(ending.at, run.charged_since), reason or ending.reason, ending.estimated),
    )
