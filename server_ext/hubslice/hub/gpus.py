"""What only the hub knows about this server's GPUs: whether they are shared, and DCGM's figures."""

import math
from dataclasses import replace

from hubslice.hub.account import Account
from hubslice.hub.client import Json
from hubslice.measure.figures import Gauge, Gpu

RUN_FRESH_SECONDS = 60
# DCGM's exporter collects every 30 s.
METRICS_FRESH_SECONDS = 15
METRICS_USABLE_SECONDS = 60


def complete(gpus: tuple[Gpu, ...], account: Account, *, watched: bool) -> tuple[Gpu, ...]:
    """Never waits for the hub. Once that has told of the run, it asks only while someone looks."""
    known = account.status.peek(math.inf)
    untold = known.field("run") is None and known.hub != "absent"
    run = account.status.peek(RUN_FRESH_SECONDS if watched or untold else math.inf).field("run")
    if run and run["gpu"] and run["gpu"]["shared"]:
        # A vGPU shares its card's time too, but its figures are its own.
        gpus = tuple(replace(gpu, shared=gpu.kind != "vgpu") for gpu in gpus)
    if all(gpu.utilization is not None and gpu.memory.used is not None for gpu in gpus):
        return gpus
    answer = account.gpu_metrics.peek(METRICS_FRESH_SECONDS if watched else math.inf)
    entries = answer.field("gpus", max_age=METRICS_USABLE_SECONDS) or ()
    by_place = {(entry["card"], entry["instance"]): entry for entry in entries}
    return tuple(_filled(gpu, by_place.get((gpu.card, gpu.instance))) for gpu in gpus)


def _filled(gpu: Gpu, entry: Json | None) -> Gpu:
    if entry and gpu.utilization is None and entry["utilization"] is not None:
        gpu = replace(gpu, utilization=entry["utilization"], utilization_source="dcgm")
    if entry and gpu.memory.used is None and entry["memory"]["used"] is not None:
        gpu = replace(gpu, memory=Gauge(**entry["memory"]))
    return gpu
