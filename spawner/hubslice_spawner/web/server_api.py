"""What a running server asks about itself."""

from msgspec import convert
from msgspec.structs import replace
from tornado import web

from ..policy.words import exact_duration
from ..store.audit import Step
from ..store.ledger import Change
from ..store.workloads import Run
from .access import hubslice_of, parts_of, require_user, spawner_of
from .answers import servers as answers
from .forms import Extension, ServerQuery, parse
from .json_handler import JsonHandler
from .operation import OWNER, operation
from .status import run_of, status_of


class StatusHandler(JsonHandler):
    @operation(
        "/users/{user}/status", "getStatus", "A server's run and notices", OWNER, query=ServerQuery
    )
    async def get(self, name: str) -> answers.Status:
        spawner = await self.spawner_of(require_user(self, name))
        return await status_of(self, spawner)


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
        parts, spawner = await parts_of(self), await spawner_of(user, asked.server)

        step = Step(
            parts.clock(),
            self.current_user.name,
            "extended",
            user.name,
            exact_duration(asked.hours * 3600),
        )

        def extend(run: Run | None) -> Change:
            if run is None or run.stop_code:
                raise web.HTTPError(409, "The server is not running, or is being stopped.")
            if asked.hours > run.extendable_hours:
                left = f"by {run.extendable_hours:g} more hours at most"
                raise web.HTTPError(403, f"This run can be extended {left}.")
            return Change(replace(run, extended_hours=run.extended_hours + asked.hours), step=step)

        run = run_of(parts, spawner)
        await parts.ledger.edit({run.id if run else "": extend})
        return await status_of(self, spawner)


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
        running = run_of(await parts_of(self), spawner)
        gpus = await dcgm.gpus_of(spawner.namespace, spawner.pod_name) if running else []
        return answers.GpuMetrics(convert(gpus, list[answers.Device]))
