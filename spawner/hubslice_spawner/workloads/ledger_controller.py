"""Keeps the ledger in step with the pods.

Each pass compares the two as they stand, so a crash or a missed event is made good by the next.
"""

import asyncio
from functools import partial

from msgspec.structs import replace

from ..admission.gate import Gate
from ..cluster.workload_pod import WorkloadPod
from ..notices.notifier import Notifier
from ..policy.stamp import Stamp
from ..store.ledger import Change, Edit, Ending, Run

_HEARTBEAT_SECONDS = 5
_POD_MAY_COME_SECONDS = 120


class LedgerController:
    def __init__(self, gate: Gate, messenger: Notifier) -> None:
        self._gate, self._view, self._ledger = gate, gate.view, gate.ledger
        self._messenger = messenger
        self._inherited = set(gate.ledger.runs)
        self._in_step: dict[
            str, tuple[WorkloadPod, Run | None, object]
        ] = {}  # so need no second look

    async def rest(self) -> None:
        await asyncio.sleep(0.2)  # a burst of changes makes one transaction
        if not self._view.servers_changed:
            await self._view.signals.wait("servers", _HEARTBEAT_SECONDS)

    async def reconcile(self) -> None:
        view, ledger = self._view, self._ledger
        view.servers_changed = False
        if not view.knows_holdings:
            return
        now, departed = self._gate.clock(), dict(view.departed)
        servers = {server.stamp.run: server for server in view.servers.values()}
        edits: dict[str, Edit] = {}
        in_step = {}
        for run_id, (server, gone_at) in departed.items():
            edits[run_id] = partial(self._end, server, Ending(gone_at, server.fate))
        for run_id, server in servers.items():
            if server.finished:
                if run_id in ledger.runs:
                    ending = Ending(now, server.fate, estimated=run_id in self._inherited)
                    edits[run_id] = partial(self._end, server, ending)
            else:
                self._inherited.discard(run_id)
                run, health = ledger.runs.get(run_id), view.node_health(server)
                former = self._in_step.get(run_id)
                if former and former[0] is server and former[1] is run and former[2] == health:
                    in_step[run_id] = former
                elif run is None:
                    edits[run_id] = await self._take_up(server, now)
                elif self._follow(server, now, run).run != run:
                    edits[run_id] = partial(self._follow, server, now)
                elif health is None or health[0]:
                    in_step[run_id] = (server, run, health)
        self._in_step = in_step
        for run_id in ledger.runs.keys() - servers.keys() - departed.keys():
            run = ledger.runs[run_id]
            awaited = not run.pod_uid and now < run.created_at + _POD_MAY_COME_SECONDS
            if run_id in self._inherited or run_id in self._gate.vanished or not awaited:
                edits[run_id] = await self._end_unseen(run)

        if edits or not 0 <= now - ledger.seen_at < _HEARTBEAT_SECONDS:
            changes: list[Change] = []

            def noted(edit: Edit, run: Run | None) -> Change:
                if run and not run.stop_code and run.stamp.run in self._gate.stopping:
                    run = replace(run, stop_code="stopped")
                changes.append(edit(run))
                return changes[-1]

            await ledger.edit({key: partial(noted, edit) for key, edit in edits.items()}, now)
            self._gate.stopping.intersection_update(ledger.runs)
            self._gate.vanished.intersection_update(ledger.runs)
            for run_id in departed:
                view.departed.pop(run_id, None)
            for change in changes:
                if change.charged and change.ending and change.run is None:
                    await self._messenger.ended(change.charged, change.ending)

    async def _take_up(self, server: WorkloadPod, now: int) -> Edit:
        """For a pod without a run: it was started without HubSlice, or was thought to be gone."""
        found = Run(server.stamp, server.key, server.user, server.name, now)
        last = await self._ledger.last_part(server.stamp.run)
        found = replace(
            found, adopted=not (server.stamped and last), grant_id=server.stamp.grant_id
        )
        if last:
            resumed = {"started_at": server.bound_at, "charged_since": last[1]}
            found = replace(found, parts=last[0] + 1, **resumed)
        return lambda run: self._follow(server, now, run or found)

    def _follow(self, server: WorkloadPod, now: int, run: Run | None) -> Change:
        """For a pod that exists: charge from its binding, for as long as its node is there."""
        if run is None:
            return Change(None)
        run = self._bound(server, run)
        if run.started_at is None:
            return Change(run)
        if run.stamp.charge != server.billed.charge:
            return _resized(run, server.billed, now)
        health = self._view.node_health(server)
        if health is None:
            return Change(run)
        ready, since = health
        if ready and run.charged_since is None:
            return Change(replace(run, charged_since=max(since or now, run.charged_until)))
        if ready or run.charged_since is None:
            return Change(run)
        lost_at = max(since or self._ledger.seen_at, run.charged_since)
        paused = replace(run, charged_since=None, charged_until=lost_at, parts=run.parts + 1)
        return Change(paused, run, Ending(lost_at, "node_lost", estimated=since is None))

    def _bound(self, server: WorkloadPod, run: Run) -> Run:
        if run.started_at is None and server.bound_at is not None:
            # Nothing is charged for the time before HubSlice came.
            start = max(server.bound_at, self._ledger.created_at)
            run = replace(run, stamp=server.billed, started_at=start, charged_since=start)
        return run if run.pod_uid else replace(run, pod_uid=server.uid)

    def _end(self, server: WorkloadPod, ending: Ending, run: Run | None) -> Change:
        if run is None:
            return Change(None)  # closed when its containers ended
        if server.finished and server.finished_at:
            ending = ending._replace(at=server.finished_at)
        elif ending.estimated:
            ending = ending._replace(at=self._ledger.seen_at)
        return _close(self._bound(server, run), ending)

    async def _end_unseen(self, run: Run) -> Edit:
        """For a pod that went while nobody watched. Its events outlive it by about an hour."""
        events = await self._view.requests.events_of(run.pod_key, run.pod_uid, run.created_at)
        last_seen = max(self._ledger.seen_at, *events.values(), 0)
        ending = Ending(last_seen, "deleted" if "Killing" in events else "unknown", estimated=True)

        def edit(run: Run | None) -> Change:
            if run and run.started_at is None and events.keys() & {"Scheduled", "Started"}:
                bound_at = events.get("Scheduled") or events["Started"]
                run = replace(run, started_at=bound_at, charged_since=bound_at)
            return _close(run, ending) if run else Change(None)

        return edit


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
        return Change(None)
    # The hub also "stops" a server that it finds dead, so the cause of death comes first.
    died = ending.reason in ("out_of_memory", "evicted", "exited")
    reason = run.stop_code if run.stop_reason or not died else ""
    return Change(
        None,
        run,
        Ending(max(ending.at, run.charged_since), reason or ending.reason, ending.estimated),
    )
