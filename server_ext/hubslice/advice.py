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
    binding = [limit for limit in limits if limit["scope"] in ("user", f"team:{run['team']}")]
    fitting = [
        each
        for each in templates
        if _is_sized(each) and _is_open(each) and _saves(each, present) and _suffices(each, needs)
        if all(_is_within(limit, each, present) for limit in binding)
    ]
    return min(fitting, key=lambda it: (_cards(it), it["memory"], it["cpu"]), default=None)


def _is_sized(template: Json) -> bool:
    return bool(template.get("cpu") and template.get("memory"))


def _cards(template: Json) -> float:
    return float(template["gpu"]["cards"]) if template["gpu"] else 0


def _is_open(template: Json) -> bool:
    is_full = template["free"] == 0 and template["state"] != "scales_up"
    return template["state"] in OPEN_STATES and not is_full


def _is_within(limit: Json, template: Json, present: Json) -> bool:
    """Whether the limit would hold, with this template in place of the present one."""
    needed, freed = (_charge(each).get(limit["resource"], 0) for each in (template, present))
    if not needed or limit["limit"] is None:
        return True
    # Sevenths of a card do not add up exactly.
    return bool(limit["used"] - freed + needed <= limit["limit"] + 1e-6)


def _charge(template: Json) -> dict[str, float]:
    gpu = template["gpu"]
    slices = {f"slices.{gpu['profile']}": gpu["count"]} if gpu else {}
    return {"cpu": template["cpu"], "memory": template["memory"], "gpus": _cards(template)} | slices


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
