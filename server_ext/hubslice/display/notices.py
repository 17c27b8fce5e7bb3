"""Things to tell the user. JupyterLab cuts a notification at 140 characters, so ours are short."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath
from typing import Literal

from hubslice.display import quantities
from hubslice.display.choices import Kind
from hubslice.display.gpus import remark
from hubslice.hub.client import Json
from hubslice.measure.figures import Gauge, Gpu, Sample
from hubslice.measure.oom import OomKill

Level = Literal["info", "success", "warning", "error"]

HUB_LEVELS: dict[str, Level] = {
    "warning": "warning",
    "admin_warning": "warning",
    "stopped": "error",
    "offer": "success",
}
# The hub sends these only for as long as they hold.
STANDING = ("admin_warning", "offer")
MOST_FROM_HUB = 3
# After this a warning of a stop has come true or been overtaken.
WARNING_LASTS = timedelta(minutes=30)
# After this the views stop showing news. A browser that has not shown it yet still notifies.
NEWS_LASTS = timedelta(hours=1)


@dataclass(frozen=True)
class Notice:
    """A browser notifies once for each `id`. The views show a notice while it is `pinned`.

    `upgrade` is the kind of request that would help, and `request` the one that this is news of.
    Such news is `pinned` while it waits for the owner, and its notification then stays open.
    `url` is the hub's page on which to take up an offer.
    """

    id: str
    at: str
    level: Level
    message: str
    pinned: bool
    upgrade: Kind | None = None
    request: int | None = None
    warns_of_stop: bool = False
    url: str | None = None


def of_low_memory(since: datetime, sample: Sample) -> Notice:
    message = f"Memory is running out: {_in_use(sample.memory)}. At the limit, work is killed."
    if len(sample.kernels) > 1:
        message += f" {_short(sample.kernels[0].name)} holds the most."
    return _about_memory("memory", since, "warning", message, pinned=False)


def of_low_gpu_memory(since: datetime, gpu: Gpu) -> Notice:
    whose = "The shared GPU's" if gpu.shared else "GPU"
    message = f"{whose} memory is running out: {_in_use(gpu.memory)}{remark([gpu])}."
    notice = _about_memory(gpu.id, since, "warning", message, pinned=False)
    return replace(notice, upgrade="template")


def of_kills(kills: Iterable[OomKill]) -> list[Notice]:
    notices = []
    for at, kernel in kills:
        message = "This server ran out of memory, and one of its processes was killed."
        if kernel:
            message = (
                f"The kernel of {_short(kernel)} ran out of memory and was killed. "
                "Its variables are lost."
            )
        notices.append(_about_memory(f"kill-{kernel}", at, "error", message, pinned=_is_news(at)))
    return notices


def of_hub(run: Json | None, notices: Iterable[Json], hub_host: str) -> list[Notice]:
    holding = (each for each in notices if _still_holds(each, run))
    found = [_from_hub(each, run, hub_host) for each in holding][:MOST_FROM_HUB]
    if run and run["last_oom"]:
        at = datetime.fromisoformat(run["last_oom"])
        message = (
            "This server ran out of memory, and was killed and restarted. "
            "Its kernels' variables are lost."
        )
        found.insert(0, _about_memory("server", at, "error", message, pinned=_is_news(at)))
    return found


def _from_hub(notice: Json, run: Json | None, hub_host: str) -> Notice:
    at, kind = notice["at"], notice["kind"]
    warns = kind == "warning"
    shrinks = run and run["stop"] and run["stop"]["shrinks"]
    level, message = HUB_LEVELS.get(kind, "info"), notice["message"]
    if kind == "stopped" and _is_before(notice, run):
        level, message = "info", f"About your last run. {message}"
    return Notice(
        f"hub-{kind}-{notice['id']}-{at}",
        at,
        level,
        message,
        # The views have a live countdown, which a warning's fixed words would contradict.
        pinned=kind in STANDING or (not warns and _is_news(datetime.fromisoformat(at))),
        upgrade="hours" if warns and shrinks else None,
        warns_of_stop=warns,
        url=hub_host + notice["url"] if notice.get("url") else None,
    )


def _still_holds(notice: Json, run: Json | None) -> bool:
    if notice["kind"] != "warning":
        return True
    at = datetime.fromisoformat(notice["at"])
    # The hub takes some seconds to withdraw the warning of a stop that is off.
    overtaken = run and (not run["stop"] or _is_before(notice, run))
    return not overtaken and datetime.now(UTC) - at < WARNING_LASTS


def _is_before(notice: Json, run: Json | None) -> bool:
    at = datetime.fromisoformat(notice["at"])
    return bool(run and at < datetime.fromisoformat(run["started"]))


def _about_memory(topic: str, at: datetime, level: Level, message: str, *, pinned: bool) -> Notice:
    stamp = at.isoformat()
    return Notice(f"{topic}-{stamp}", stamp, level, message, pinned, upgrade="size")


def _is_news(at: datetime) -> bool:
    return datetime.now(UTC) - at < NEWS_LASTS


def _in_use(memory: Gauge) -> str:
    if memory.used is None or memory.limit is None:
        return "it was nearly full when last read"
    return f"{quantities.size(memory.used)} of {quantities.size(memory.limit)} is in use"


def _short(path: str) -> str:
    name = PurePosixPath(path).name
    return name if len(name) <= 32 else f"{name[:31]}…"
