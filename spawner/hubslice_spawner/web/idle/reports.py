"""Takes in a server's batch of figures. Every server sends these, so each must cost little."""

from http import HTTPStatus
from statistics import fmean
from typing import Annotated, Any

from pydantic import Field
from tornado import web

from ...policy.idle import Span
from ...workloads.usage import REPORT_BURST, REPORT_EVERY_SECONDS
from ..access import hubslice_of, parts_of, require_user
from ..answers.servers import Pace
from ..forms import Lenient, ServerQuery, parse
from ..json_handler import JsonHandler
from ..operation import OWNER, operation
from ..status import gpu_of, run_of

MAX_SPANS = 15
_DCGM_TELLS_SECONDS = 60

_Share = Annotated[float, Field(ge=0, le=1)]
_Bytes = Annotated[int, Field(ge=0, le=2**50)]


# A user's image may be newer than the hub's, and report more.
class ReportedSpan(Lenient):
    seconds: Annotated[float, Field(gt=0, le=900)]
    cpu: Annotated[float, Field(ge=0, le=10**4)] | None = None
    memory: _Bytes | None = None
    gpu: _Share | None = None
    gpu_memory: _Bytes | None = None
    gpu_peak: _Share | None = None
    input: bool | None = None


class Report(Lenient):
    spans: Annotated[list[ReportedSpan], Field(min_length=1, max_length=MAX_SPANS)]
    simulated: bool = False


class UsageHandler(JsonHandler):
    @operation(
        "/users/{user}/usage",
        "reportUsage",
        "Report what a server used",
        OWNER,
        query=ServerQuery,
        body=Report,
        errors={409: "The server is not running.", 429: "It reports too often."},
        notes="Spans come oldest first. `gpu` and `gpu_peak` are shares of the time.",
    )
    async def post(self, name: str) -> Pace:
        spawner, parts = await self.spawner_of(require_user(self, name)), await parts_of(self)
        run, now = run_of(parts, spawner), parts.clock()
        if run is None:
            raise web.HTTPError(409, "The server is not running.")
        if not parts.usage.allows_report(run.id, now):
            limit = f"{REPORT_BURST} reports at once, and then one in {REPORT_EVERY_SECONDS} s"
            raise web.HTTPError(429, f"A server may send {limit}.")

        report, gpu = parse(Report, self.body()), gpu_of(parts, run)
        spans = [Span(**dict(span)) for span in report.spans]
        if gpu is None or gpu.shared:
            # Whatever it sees of a GPU is not its own work alone.
            spans = [span._replace(gpu=None, gpu_memory=None, gpu_peak=None) for span in spans]
        elif spans[-1].gpu_peak is None and (dcgm := hubslice_of(self).dcgm):
            devices = await dcgm.gpus_of(spawner.namespace, spawner.pod_name)
            spans = _with_dcgm(spans, devices, gpu.count)
        parts.usage.record(run, spans, now, report.simulated)
        return Pace(parts.usage.pace(run))

    def counts_as_activity(self) -> bool:
        return False

    def is_logged(self) -> bool:
        return bool(self.get_status() != HTTPStatus.OK)


def _with_dcgm(spans: list[Span], devices: list[dict[str, Any]], count: int) -> list[Span]:
    """NVML does not tell how busy an A100's slice is. DCGM tells of the last minute alone."""
    busy = [device["utilization"] for device in devices]
    if len(busy) < count or None in busy:
        return spans
    return [
        span._replace(gpu=fmean(busy) / 100, gpu_peak=max(busy) / 100)
        if span.gpu_peak is None and sum(s.seconds for s in spans[n + 1 :]) < _DCGM_TELLS_SECONDS
        else span
        for n, span in enumerate(spans)
    ]
