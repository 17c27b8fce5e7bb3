"""A server's run, all that is coming to it, and its notices."""

import math
from typing import Any

from ..admission.sizing import Candidate
from ..cluster.specs import shared_spec
from ..hub.handlers import BaseHandler
from ..hub.people import person_of
from ..parts import Parts
from ..policy.idle import IDLE
from ..policy.stamp import NOTEBOOK
from ..policy.stops import SHRINK, TIME_LIMIT, Stop
from ..policy.words import sentence
from ..store.workloads import Run, WorkloadKey
from ..workloads.notices import WOULD_HELP
from ..workloads.wording import advice_on
from .access import parts_of
from .answers import servers as answers
from .callers import polling_pace
from .endings import ending_url
from .models import gpu_model, iso, notice_model


def run_of(parts: Parts, spawner: Any) -> Run | None:
    pod = parts.pods.by_key.get(spawner.pod_key)
    if pod and pod.stamp.account == person_of(spawner.user).account:
        return parts.ledger.runs.get(pod.stamp.run)
    return None


def gpu_of(parts: Parts, run: Run) -> answers.Gpu | None:
    spec = shared_spec(parts.pods.whole(run.pod_key)["spec"] | {"nodeName": ""})
    return gpu_model(parts.sizer.size(Candidate(run.stamp.template, spec)))


async def status_of(handler: BaseHandler, spawner: Any) -> answers.Status:
    parts, person = await parts_of(handler), person_of(spawner.user)
    run, key = run_of(parts, spawner), WorkloadKey(NOTEBOOK, person.account, spawner.name)
    stops = [each.stop for each in await parts.stop_planner.coming(run)] if run else []
    notices = await parts.notices.for_workload(person, key, running=run is not None)
    in_line = parts.waitlist.number_of(person.account) is not None
    seconds_to_stop = stops[0].at - parts.clock() if stops else math.inf
    is_there = run and run.id in parts.pods.by_run  # still, after the awaits
    return answers.Status(
        run=_run_model(parts, run, stops, ending_url(handler, run)) if run and is_there else None,
        in_line=in_line,
        next_seconds=polling_pace(len(parts.pods.by_key), in_line, seconds_to_stop),
        notices=[notice_model(each, parts.catalog, handler.hub.base_url) for each in notices],
    )


def _run_model(parts: Parts, run: Run, stops: list[Stop], ending: str) -> answers.Run:
    pod, coming = parts.pods.by_run[run.id], [_stop_model(parts, run, stop) for stop in stops]
    has, first = pod.actual_size, next(iter(coming), None)
    return answers.Run(
        template=run.stamp.template,
        team=run.stamp.team,
        started=iso(run.started_at, parts.catalog),
        gpu=gpu_of(parts, run),
        stop=first and answers.Stop(first.at, first.reason, first.shrinks),
        stops=coming,
        extendable_hours=first.extendable_hours if first else 0,
        keeps_left=first.keeps_left if first else None,
        last_oom=iso(pod.last_oom, parts.catalog),
        cpu=answers.Size(has.cpu / 1000 or None, has.cpu_limit / 1000 or None),
        memory=answers.Size(has.memory or None, has.memory_limit or None),
        ending_url=ending,
        extension_key=run.extension_key,
    )


def _stop_model(parts: Parts, run: Run, stop: Stop) -> answers.ComingStop:
    keeps_left = parts.usage.keeps_left(run, parts.clock()) if stop.code == IDLE else None
    return answers.ComingStop(
        at=iso(stop.at, parts.catalog),
        reason=sentence(stop.reason),
        shrinks=stop.code == SHRINK,
        code=stop.code,
        advice=advice_on(stop, keeps_left),
        extendable_hours=run.extendable_hours if stop.code == TIME_LIMIT else 0,
        keeps_left=keeps_left,
        upgrade=WOULD_HELP.get(stop.code),
    )
