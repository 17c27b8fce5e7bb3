"""What owners and admins do to a run. Callers have checked the credentials."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from ..cluster.own_pods import OwnPods
from ..cluster.workload_pod import WorkloadPod
from ..hub.people import People, owner_of
from ..policy.errors import Refused
from ..policy.grants import HOUR
from ..policy.repeats import REPEAT_SECONDS
from ..policy.stops import Stop
from ..policy.words import count, exact_duration
from ..store.audit import Step
from ..store.events import Event
from ..store.ledger import Change, Ledger
from ..store.workloads import Run
from .events import Topic, WorkloadEvents
from .stopper import Stopper
from .usage import UsageTracker
from .wording import quoted

_ORDERED = "admin"


@dataclass
class RunActions:
    _clock: Callable[[], int]
    _people: People
    _ledger: Ledger
    _pods: OwnPods
    _usage: UsageTracker
    _stopper: Stopper
    _events: WorkloadEvents

    def __post_init__(self) -> None:
        self._warning = asyncio.Lock()

    async def extend(self, run: Run | None, hours: float, by: str, key: str | None = None) -> None:
        """`key` is its `extension_key` as the caller saw it, so that twice is once."""

        def extend(latest: Run) -> Change:
            if key and key.rpartition(":")[0] != latest.id:
                raise Refused(409, "That was for an earlier run of this server.")
            if key and key != latest.extension_key:
                return Change(latest)
            if not latest.extendable_hours:
                raise Refused(403, "This run cannot be extended any further.")
            if hours > latest.extendable_hours:
                left = f"by {count(latest.extendable_hours, 'more hour')} at most"
                raise Refused(403, f"This run can be extended {left}.")
            step = self._step(latest, by, "extended", exact_duration(hours * HOUR))
            return Change(replace(latest, extended_hours=latest.extended_hours + hours), step=step)

        await self._edit(run, extend)

    async def keep(self, run: Run | None, by: str) -> None:
        """Answers a warning of idleness. With none, as after a double click, it is free."""
        now = self._clock()

        def keep(latest: Run) -> Change:
            left = self._usage.keeps_left(latest, now)
            if left is None:
                return Change(latest)
            if not left:
                raise Refused(403, "This run cannot be kept idle any longer. Use it to keep it.")
            kept = replace(latest, kept_at=now, times_kept=latest.times_kept + 1)
            return Change(kept, step=self._step(latest, by, "kept", "An idle server"))

        await self._edit(run, keep)

    def find(self, run_id: str) -> Run:
        """Named by its run, so that an old page cannot reach the server that came after it."""
        run, pod = self._ledger.runs.get(run_id), self._pods.by_run.get(run_id)
        if run is None or pod is None:
            raise Refused(404, "That server is not running any more.")
        if self._is_being_stopped(run, pod):
            raise Refused(409, "That server is being stopped or restarted already.")
        if run.started_at is None:
            raise Refused(409, "That server is still waiting for a node.")
        return run

    def _is_being_stopped(self, run: Run, pod: WorkloadPod) -> bool:
        """An eviction from a lost node ends nothing, though the server has yet to answer."""
        is_ending = pod.terminating and not self._pods.going_on(run.id)
        return bool(run.stop_code) or (is_ending and not self._stopper.lacks_kubelet(pod))

    async def is_stop_ordered(self, run_id: str) -> bool:
        """By an admin. After any other stop, such as a restart's, the server may come back."""
        run = self._ledger.runs.get(run_id)
        return (run.stop_code if run else await self._ledger.end_reason(run_id)) == _ORDERED

    async def order_stop(self, run_id: str, by: str, words: str) -> None:
        if await self.is_stop_ordered(run_id):
            return
        reason = f"an admin, {by}, ordered it" + (f": {quoted(words)}" if words else "")
        await self._stopper.force(self.find(run_id), Stop(self._clock(), _ORDERED, reason), by)

    async def warn(self, run_id: str, by: str, words: str) -> None:
        run = self.find(run_id)
        if not words:
            raise Refused(400, "message: a warning needs words for the owner")
        event = Event("admin_warning", self._clock(), run.id, {"by": by, "words": quoted(words)})
        async with self._warning:
            last = self._events.get(run.workload, Topic.ADMIN_WARNING, run.id)
            if last and last.facts == event.facts and event.at < last.at + REPEAT_SECONDS:
                return
            await self._ledger.edit({}, step=self._step(run, by, "warned", words))
            await self._events.record(run.workload, Topic.ADMIN_WARNING, event)

    async def _edit(self, run: Run | None, edit: Callable[[Run], Change]) -> None:
        def if_running(latest: Run | None) -> Change:
            if latest is None or latest.stop_code:
                raise Refused(409, "The server is not running, or is being stopped.")
            return edit(latest)

        await self._ledger.edit({run.id if run else "": if_running})

    def _step(self, run: Run, by: str, action: str, detail: str) -> Step:
        owner = owner_of(self._people, run).name
        return Step(self._clock(), by, action, owner, detail, team=run.stamp.team)
