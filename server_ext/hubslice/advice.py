"""Advice from what was measured: a smaller template that would have done. A gap means none."""

from collections.abc import Sequence
from typing import NamedTuple

from hubslice.hub.client import Json
from hubslice.measure.figures import Gpu
from hubslice.measure.history import History

# Samples miss short peaks, and the next run may be a little larger.
HEADROOM = 1.25
# A device that no program has opened still shows a few MiB. Any CUDA context takes more than this.
UNUSED_GPU_BYTES = 64 * 2**20
# `over_quota` counts the running server, which the smaller one would replace.
OPEN_STATES = ("available", "scales_up", "unknown", "over_quota")


class Needs(NamedTuple):
    """The run's peaks. `gpu_memory` has one for each device that it used."""

    cpu: float
    memory: float
    gpu_memory: list[float]


def needs_of(history: History, gpus: Sequence[Gpu] | None, run: Json) -> Needs | None:
    given = run["gpu"]
    # A time-sliced card's memory is not this run's alone.
    if gpus is None or (given and (given["shared"] or len(gpus) < given["count"])):
        return None
    peaks = [history.gpu_memory(gpu).peak for gpu in gpus] if given else []
    cpu, memory = history.sustained_cpu_peak, history.memory.peak
    if cpu is None or memory is None or None in peaks:
        return None
    return Needs(cpu, memory, [peak for peak in peaks if peak and peak > UNUSED_GPU_BYTES])


def smaller_template(
    needs: Needs, run: Json, templates: Sequence[Json], limits: Sequence[Json]
) -> Json | None:
    """The least of the templates that are open to this person, save something, and would do."""
    present = next((each for each in templates if each["name"] == run["template"]), None)
    if not present or not _is_sized(present):
        return None
    fitting = [
        each
        for each in templates
        if _is_sized(each) and _is_open(each, limits) and _saves(each, present)
        if _suffices(each, needs)
    ]
    return min(fitting, key=lambda it: (_cards(it), it["memory"], it["cpu"]), default=None)


def _is_sized(template: Json) -> bool:
    return bool(template.get("cpu") and template.get("memory"))


def _cards(template: Json) -> float:
    return float(template["gpu"]["cards"]) if template["gpu"] else 0


def _is_open(template: Json, limits: Sequence[Json]) -> bool:
    if template["state"] not in OPEN_STATES:
        return False
    if template["free"] == 0 and template["state"] != "scales_up":
        return False
    # Giving up the present server frees no slice of another profile.
    gpu = template["gpu"]
    return not gpu or all(
        limit["limit"] is None or limit["used"] + gpu["count"] <= limit["limit"]
        for limit in limits
        if limit["resource"] == f"slices.{gpu['profile']}"
    )


def _saves(template: Json, present: Json) -> bool:
    if template["cpu"] > present["cpu"] or template["memory"] > present["memory"]:
        return False
    if present["gpu"]:
        return _cards(template) < _cards(present)
    return not template["gpu"] and 2 * template["memory"] <= present["memory"]


def _suffices(template: Json, needs: Needs) -> bool:
    if template["cpu"] < needs.cpu or template["memory"] < HEADROOM * needs.memory:
        return False
    gpu = template["gpu"]
    if not needs.gpu_memory:
        return not gpu
    # A time-share promises no memory at all.
    if not gpu or gpu["shared"] or gpu["memory"] is None or gpu["count"] < len(needs.gpu_memory):
        return False
    return bool(gpu["memory"] >= HEADROOM * max(needs.gpu_memory))
