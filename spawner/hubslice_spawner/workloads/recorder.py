"""Writes down what starts and stops know before the pods show it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from ..cluster.own_pods import OwnPods
from ..cluster.workload_pod import WorkloadPod
from ..policy.decision import Decision
from ..policy.people import Person
from ..policy.sizes import Enlargement
from ..policy.stamp import Stamp
from ..signals import Changes
from ..store.journal import Intervention, Journal
from ..store.ledger import Change, Edit, Ledger
from ..store.workloads import Run, Workload
from ..store.write_queue import WriteQueue
from ..tasks import Tasks

STOPPED = "stopped"
"""The end of a run whose stop was not forced."""


@dataclass
class RunRecorder:
    _clock: Callable[[], int]
    _ledger: Ledger
    _journal: Journal
    _pods: OwnPods
    _tasks: Tasks
    _changes: Changes

    def __post_init__(self) -> None:
        self.on_answer: list[Callable[[Run], None]] = []
        self._writes = WriteQueue()
        self._vanished: set[str] = set()
        self._stopping: set[str] = set()

    @property
    def installation(self) -> str:
        return self._ledger.installation

    @property
    def installed_at(self) -> int:
        return self._ledger.created_at

    async def announce(
        self,
        stamp: Stamp,
        pod_key: str,
        user_name: str,
        name: str,
        options: dict[str, Any],
        larger: Enlargement | None = None,
        pods: int = 1,
    ) -> None:
        """A workload, and the run whose pod is about to be created."""
        base = larger.base.differing_from(larger.size) if larger else {}
        run = Run(
            stamp, pod_key, user_name, name, self._clock(), grant_id=stamp.grant_id, base=base
        )
        # An earlier try whose pod never came would later be charged for this pod's events.
        earlier = {key for key, each in self._ledger.runs.items() if each.pod_key == pod_key}
        earlier = {
            k for k in earlier if k not in self._pods.departed and k not in self._pods.by_run
        }
        edits: dict[str, Edit] = dict.fromkeys(earlier, _drop_if_podless)
        edits[run.id] = lambda _: Change(run)

        def with_run(workload: Workload) -> Workload:
            return replace(workload, options=options, pods=pods).with_run(run)

        write = self._ledger.edit(edits, {run.workload: with_run})
        await self._writes.join(self._tasks.start(write))

    def choices_of(self, pod: WorkloadPod) -> dict[str, Any] | None:
        """As it was started. None if the ledger was restored from before that."""
        workload, run = self._ledger.workload(pod.workload), self._ledger.runs.get(pod.stamp.run)
        is_known = run and not run.adopted and workload.last_run == run.id
        return workload.options if is_known else None

    async def reclaim(self, pod: WorkloadPod, options: dict[str, Any]) -> None:
        """A pod that its driver had forgotten is its workload's again."""
        run = self._ledger.runs.get(pod.stamp.run) or Run(pod.stamp, pod.key, pod.user, pod.name, 0)
        await self._ledger.edit(
            {}, {pod.workload: lambda workload: replace(workload, options=options).with_run(run)}
        )

    def note_refusal(
        self, kind: str, person: Person, team: str | None, template: str, decision: Decision
    ) -> asyncio.Task[None]:
        """Also one that `mode: observe` let through. It is written in the background."""
        who, why = (person.account, person.name, team), (decision.state.value, decision.reason)
        row = Intervention(self._clock(), "refusal", decision.refused, *who, template, *why, kind)
        return self._tasks.start(self._journal.record(row))

    def note_stop(self, run_id: str) -> None:
        """It is being stopped, and that does not wait for the database."""
        run = self._ledger.runs.get(run_id)
        if run and not run.stop_code:
            self._stopping.add(run_id)
            edits = {run_id: lambda latest: Change(latest and self.as_noted(latest))}
            stopped = {run.workload: lambda workload: workload.stopped_with(run_id)}
            self._tasks.start(self._ledger.edit(edits, stopped))

    def is_stopped(self, run_id: str) -> bool:
        """Whether its stop is decided, though its pod may still be there."""
        run = self._ledger.runs.get(run_id)
        return bool(run and self.as_noted(run).stop_code)

    def note_answer(self, run_id: str) -> None:
        """Its start has succeeded. It may be stopped again before a controller looks."""
        for listener in self.on_answer if run_id in self._ledger.runs else ():
            listener(self._ledger.runs[run_id])

    def note_vanished(self, run_id: str) -> None:
        """Its pod is gone, though the watch may never have shown it."""
        self._vanished.add(run_id)
        self._changes.notify_workloads()

    def has_vanished(self, run_id: str) -> bool:
        return run_id in self._vanished

    def as_noted(self, run: Run) -> Run:
        """With a stop that the database may have missed."""
        missed = run.id in self._stopping and not run.stop_code
        return replace(run, stop_code=STOPPED) if missed else run

    def forget_ended(self) -> None:
        self._stopping.intersection_update(self._ledger.runs)
        self._vanished.intersection_update(self._ledger.runs)


def _drop_if_podless(run: Run | None) -> Change:
    return Change(run if run and run.pod_uid else None)
