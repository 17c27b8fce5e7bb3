"""What a running server asks about itself."""

from msgspec import convert

from .access import hubslice_of, parts_of, require_user, spawner_of
from .actions import refusals_as_http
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
            409: "The server is not running, or `key` was of an earlier run.",
        },
        notes="With the run's `extension_key` as `key`, the same call twice extends once.",
    )
    async def post(self, name: str) -> answers.Status:
        user, asked = require_user(self, name), parse(Extension, self.body())
        parts, spawner = await parts_of(self), await spawner_of(user, asked.server)
        with refusals_as_http():
            run = run_of(parts, spawner)
            by = self.current_user.name
            await parts.run_actions.extend(run, asked.hours, by, asked.key)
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
