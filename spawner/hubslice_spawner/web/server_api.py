"""What a running server asks about itself."""

import math
from typing import Any

from msgspec import convert
from msgspec.structs import replace
from tornado import web

from ..admission.gate import Candidate, Gate
from ..cluster.specs import shared_spec
from ..hub.people import Person
from ..policy.idle import IDLE
from ..policy.words import duration
from ..store.audit import Step
from ..store.ledger import Change, Run
from .access import gate_of, hubslice_of, require_user, spawner_of
from .answers import servers as answers
from .callers import polling_pace
from .forms import Extension, ServerQuery, parse
from .json_handler import JsonHandler
from .models import gpu_model, iso, stop_model
from .notices import line_notice
from .operation import OWNER, operation


def run_of(gate: Gate, spawner: Any) -> Run | None:
    server = gate.view.servers.get(spawner.pod_key)
    if server and server.stamp.account == Person.of(spawner.user).account:
        return gate.ledger.runs.get(server.stamp.run)
    return None


def gpu_of(gate: Gate, run: Run) -> answers.Gpu | None:
    spec = shared_spec(gate.view.pod(run.pod_key)["spec"] | {"nodeName": ""})
    return gpu_model(gate.size(Candidate(run.stamp.template, spec)))


async def status_of(gate: Gate, spawner: Any) -> answers.Status:
    catalog, person = gate.catalog, Person.of(spawner.user)
    own = gate.journal.notices_of(person.account).get(spawner.name)
    run, model, stop = run_of(gate, spawner), None, None
    from_admin = run.admin_warning if run else None
    notices = filter(None, [line_notice(gate, person.account), own, from_admin])
    if run:
        server, gpu = gate.view.servers[run.pod_key], gpu_of(gate, run)
        has = server.actual_size
        stop = await gate.forced_stop(run) if gate.enforces(person) else None
        is_idle = stop and stop.code == IDLE
        model = answers.Run(
            template=run.stamp.template,
            team=run.stamp.team,
            started=iso(run.started_at, catalog),
            gpu=gpu,
            stop=stop_model(
                stop and stop._replace(at=max(stop.at, run.warned.not_before)), catalog
            ),
            extendable_hours=run.extendable_hours if stop and stop.code == "max_hours" else 0,
            keeps_left=gate.usage.keeps_left(run, gate.clock()) if is_idle else None,
            last_oom=iso(server.last_oom, catalog),
            cpu=answers.Size(has.cpu / 1000 or None, has.cpu_limit / 1000 or None),
            memory=answers.Size(has.memory or None, has.memory_limit or None),
        )
    in_line = gate.line.number_of(person.account) is not None
    seconds_to_stop = stop.at - gate.clock() if stop else math.inf
    line_url = f"{spawner.hub.base_url}hubslice/line"
    return answers.Status(
        run=model,
        in_line=in_line,
        next_seconds=polling_pace(len(gate.view.servers), in_line, seconds_to_stop),
        notices=[
            answers.Notice(
                n.at, iso(n.at, catalog), n.kind, n.message, line_url if n.kind == "offer" else ""
            )
            for n in notices
        ],
    )


class StatusHandler(JsonHandler):
    @operation(
        "/users/{user}/status", "getStatus", "A server's run and notices", OWNER, query=ServerQuery
    )
    async def get(self, name: str) -> answers.Status:
        spawner = await self.spawner_of(require_user(self, name))
        return await status_of(await gate_of(self), spawner)


class ExtendHandler(JsonHandler):
    @operation(
        "/users/{user}/extend",
        "extendRun",
        "Put off the end of a run",
        OWNER,
        body=Extension,
        errors={
            403: "Also if the run has not that many hours left to add.",
            409: "The server is not running.",
        },
    )
    async def post(self, name: str) -> answers.Status:
        user, asked = require_user(self, name), parse(Extension, self.body())
        gate, spawner = await gate_of(self), await spawner_of(user, asked.server)

        step = Step(
            gate.clock(),
            self.current_user.name,
            "extended",
            user.name,
            duration(asked.hours * 3600),
        )

        def extend(run: Run | None) -> Change:
            if run is None or run.stop_code:
                raise web.HTTPError(409, "The server is not running, or is being stopped.")
            if asked.hours > run.extendable_hours:
                left = f"by {run.extendable_hours:g} more hours at most"
                raise web.HTTPError(403, f"This run can be extended {left}.")
            return Change(replace(run, extended_hours=run.extended_hours + asked.hours), step=step)

        run = run_of(gate, spawner)
        await gate.ledger.edit({run.stamp.run if run else "": extend})
        return await status_of(gate, spawner)


class GpuMetricsHandler(JsonHandler):
    @operation(
        "/users/{user}/gpu-metrics",
        "getGpuMetrics",
        "A server's GPUs, as DCGM sees them",
        OWNER,
        query=ServerQuery,
    )
    async def get(self, name: str) -> answers.GpuMetrics:
        spawner, dcgm = await self.spawner_of(require_user(self, name)), hubslice_of(self).dcgm
        if not dcgm:
            return answers.GpuMetrics(None)
        running = run_of(await gate_of(self), spawner)
        gpus = await dcgm.gpus_of(spawner.namespace, spawner.pod_name) if running else []
        return answers.GpuMetrics(convert(gpus, list[answers.Device]))
