"""What owners are told of their workloads: each notice, for just as long as it is true."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy.exc import SQLAlchemyError

from hubslice_config import Catalog

from ..admission.holdings import Holdings
from ..cluster.nodes import Nodes
from ..cluster.own_pods import OwnPods
from ..cluster.workload_pod import WorkloadPod
from ..notices.board import LAST_RUN
from ..notices.notice import Kind, Level, Notice, Text, Upgrade, called
from ..policy.idle import IDLE
from ..policy.people import Person
from ..policy.stamp import account_scope
from ..policy.stops import BOOKING, SHRINK, TIME_LIMIT, ComingStop, Warned
from ..store.events import Event, Events
from ..store.ledger import Ledger
from ..store.workloads import Run, WorkloadKey
from .drivers import Drivers, Phase
from .events import Topic
from .stop_planner import StopPlanner
from .wording import early_warning_of, warning_of, words_for

_LEVELS: dict[Kind, Level] = {"stopped": "error", "admin_warning": "warning", "info": "info"}
WOULD_HELP: dict[str, Upgrade] = {SHRINK: "hours", "grant": "hours", "budget": "budget"}
_LEFT_STOPPED = ("move_failed", "upgrade_failed", "restart_dropped")
_LEFT_RUNNING = ("moved", "rolled_back")
_FAILED = ("rolled_back", "restart_failed")


@dataclass
class WorkloadNotices:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _ledger: Ledger
    _events: Events
    _holdings: Holdings
    _pods: OwnPods
    _nodes: Nodes
    _planner: StopPlanner
    _drivers: Drivers

    async def notices_of(self, person: Person, only: WorkloadKey | None) -> list[Notice]:
        notices: list[Notice] = []
        for stamp in list(self._holdings.of(account_scope(person.account)).values()):
            run, pod = self._ledger.runs.get(stamp.run), self._pods.by_run.get(stamp.run)
            if run and pod and only in (None, run.workload) and self._is_its_own(run):
                notices += [*self._of_pod(pod), *await self.warnings_of(run)]
        for key, topic, event in self._events.of(person.account):
            if only in (None, key) and (notice := self._of_event(key, topic, event)):
                notices.append(notice)
        return notices

    async def warnings_of(self, run: Run) -> list[Notice]:
        """Of the stops that are coming."""
        coming: list[ComingStop] = []
        if self._pods.going_on(run.id) and run.started_at is not None and not run.stop_code:
            with suppress(SQLAlchemyError):  # a page must open, and no stop comes meanwhile
                coming = await self._planner.coming(run)
        notices = [self._warning(run, each, each.warned) for each in coming if each.warned]
        ends = (it for it in coming if it.stop.code not in (SHRINK, IDLE, TIME_LIMIT))
        end, warned, _ = next(ends, (None, None, None))
        # The picker could not show a booking that was made after the start.
        is_booking = end and end.code == BOOKING and end.subject and end.at != run.stamp.shown_end
        if end and is_booking and not warned and run.may_run_past(end.at):
            text = early_warning_of(end, self._catalog(), self._clock(), called(run.workload))
            name = f"{run.id}:{end.cause}:{end.at}"
            notices.append(
                Notice(name, run.created_at, "info", "info", BOOKING, text, run.workload)
            )
        return notices

    def admins_warning_of(self, run: Run) -> Notice | None:
        event = self._events.get(run.workload, Topic.ADMIN_WARNING)
        return self._of_event(run.workload, Topic.ADMIN_WARNING, event) if event else None

    def ending_of(self, key: WorkloadKey, run_id: str) -> Text | None:
        """Why a run has ended or is ending. None while it goes on."""
        run, workload = self._ledger.runs.get(run_id), self._ledger.workload(key)
        if run and not run.stop_code and (self._pods.going_on(run_id) or not self._pods.live):
            return None
        ended, restarted = (self._events.get(key, it) for it in (Topic.ENDING, Topic.RESTART))
        if workload.restart and workload.restart.old_run == run_id:
            event = Event("restarting", self._clock())
        elif restarted and restarted.facts.get("old_run") == run_id and not self._outlasted(key):
            event = restarted
        elif ended and ended.run == run_id:
            event = ended
        elif run and run.stop_reason:
            event = Event("forced", self._clock(), run_id, {"reason": run.stop_reason})
        else:
            event = Event("stopped", self._clock())
        return words_for(event, self._catalog(), called(key))

    def _is_its_own(self, run: Run) -> bool:
        """And not that of a pod which merely bears the workload's stamp."""
        return run.id in self._ledger.workload(run.workload).runs

    def _warning(self, run: Run, coming: ComingStop, warned: Warned) -> Notice:
        stop = coming.stop
        key, name = run.workload, f"{run.id}:{stop.cause}:{warned.level}:{warned.at}"
        text = warning_of(coming, run, self._catalog(), self._clock(), called(key))
        upgrade = WOULD_HELP.get(stop.code)
        return Notice(name, warned.at, "warning", "warning", stop.code, text, key, upgrade)

    def _of_pod(self, pod: WorkloadPod) -> Iterator[Notice]:
        if pod.last_oom:
            event = Event("restarted_for_memory", pod.last_oom, pod.stamp.run)
            yield self._worded(pod.workload, event, "info")._replace(level="error", upgrade="size")
        if (health := self._nodes.health_for(pod)) and not health.ready:
            instance = self._drivers.instance_in(pod)
            if instance and instance.phase in (Phase.RUNNING, Phase.UNREACHABLE):
                code = "cut_off" if pod.stamp.run in self._pods.answering else "out_of_touch"
                event = Event(code, health.since or pod.bound_at or 0, pod.stamp.run)
                notice = self._worded(pod.workload, event, "info")
                yield notice._replace(level="warning", is_news=False)

    def _of_event(self, key: WorkloadKey, topic: str, event: Event) -> Notice | None:
        """None once it has been overtaken."""
        pod, driver = self._pods.going_on(event.run), self._drivers.get(key.kind)
        is_latest = event.run == self._ledger.workload(key).last_run
        kind: Kind | None = None
        match topic:
            case Topic.ENDING if is_latest and not pod:
                kind = "stopped"
            case Topic.ENDING if self._was_the_run_before(key, event.run):
                notice = self._worded(key, event, "info")
                return notice._replace(code=LAST_RUN, text=("About your last run. ", *notice.text))
            case Topic.RESTART if self._outlasted(key) and not pod:
                return None
            case Topic.RESTART if is_latest and (pod or event.code not in _LEFT_RUNNING):
                kind = "stopped" if event.code in _LEFT_STOPPED else "info"
            case Topic.SIZE if pod and [pod.size.cpu, pod.size.memory] == event.facts["amounts"]:
                kind = "info"
            case Topic.ADMIN_WARNING if pod:
                return self._worded(key, event, "admin_warning")._replace(is_news=False)
        return self._worded(key, event, kind) if kind and driver and driver.exists(key) else None

    def _outlasted(self, key: WorkloadKey) -> bool:
        """Whether its run outlasted a failed restart, and has ended for another reason since."""
        ended, restart = (self._events.get(key, it) for it in (Topic.ENDING, Topic.RESTART))
        if not restart or restart.code != "restart_failed":
            return False
        run = self._ledger.runs.get(restart.run)
        ended_since = ended and ended.run == restart.run and ended.at > restart.at
        return bool(ended_since or (run and run.stop_reason))

    def _was_the_run_before(self, key: WorkloadKey, run_id: str) -> bool:
        """Of one that runs now, unless a restart has told the same."""
        workload, restart = self._ledger.workload(key), self._events.get(key, Topic.RESTART)
        told = restart and restart.run == workload.last_run
        *_, before, _ = ("", "", *workload.runs)
        return before == run_id and not told and bool(self._pods.going_on(workload.last_run))

    def _worded(self, key: WorkloadKey, event: Event, kind: Kind) -> Notice:
        text, name = words_for(event, self._catalog(), called(key)), f"{event.run}:{event.code}"
        level: Level = "error" if event.code in _FAILED else _LEVELS[kind]
        return Notice(
            f"{name}:{event.at}", event.at, kind, level, event.code, text, key, is_news=True
        )
