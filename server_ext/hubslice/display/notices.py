"""Things to tell the user. JupyterLab cuts a notification at 140 characters, so ours are short."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath
from typing import Literal

from hubslice.display import quantities
from hubslice.display.gpus import remark
from hubslice.display.meters import Parts
from hubslice.hub.account import Account
from hubslice.hub.client import Json
from hubslice.measure.figures import Gauge, Gpu, Sample
from hubslice.measure.oom import OomKill

Level = Literal["info", "success", "warning", "error"]

STANDING_KINDS = ("warning", "admin_warning", "offer")
KILL_IS_NEWS_FOR = timedelta(hours=1)


@dataclass(frozen=True)
class Notice:
    """Shown for as long as a route sends it. `labextension/src/api.ts` explains each field."""

    id: str
    at: str
    kind: str
    level: Level
    message: str
    parts: Parts
    standing: bool = False
    pinned: bool = True
    code: str | None = None
    upgrade: str | None = None
    request: int | None = None
    url: str | None = None


def from_hub(notice: Json, account: Account) -> Notice:
    return Notice(
        notice["key"],
        notice["at"],
        notice["kind"],
        notice["level"],
        notice["message"],
        notice["parts"],
        standing=notice["kind"] in STANDING_KINDS,
        code=notice["code"] if notice["kind"] == "warning" else None,
        upgrade=notice["upgrade"],
        url=account.page_url(notice["url"]) or None,
    )


def of_low_memory(since: datetime, sample: Sample) -> Notice:
    message = f"Memory is running out: {_in_use(sample.memory)}. At the limit, work is killed."
    if len(sample.kernels) > 1:
        message += f" {_short(sample.kernels[0].name)} holds the most."
    return _shortage("memory", since, message, "size")


def of_low_gpu_memory(since: datetime, gpu: Gpu) -> Notice:
    whose = "The shared GPU's" if gpu.shared else "GPU"
    message = f"{whose} memory is running out: {_in_use(gpu.memory)}{remark([gpu])}."
    return _shortage(gpu.id, since, message, "template")


def of_kills(kills: Iterable[OomKill]) -> list[Notice]:
    return [_kill(kill) for kill in kills if datetime.now(UTC) - kill.at < KILL_IS_NEWS_FOR]


def _kill(kill: OomKill) -> Notice:
    message = "This server ran out of memory, and one of its processes was killed."
    if kill.kernel:
        message = (
            f"The kernel of {_short(kill.kernel)} ran out of memory and was killed. "
            "Its variables are lost."
        )
    return _own(f"kill-{kill.kernel}", kill.at, "error", message, "size")


def _shortage(topic: str, since: datetime, message: str, upgrade: str) -> Notice:
    # In the views, the meter itself warns.
    return replace(_own(topic, since, "warning", message, upgrade), standing=True, pinned=False)


def _own(topic: str, at: datetime, level: Level, message: str, upgrade: str) -> Notice:
    stamp = at.isoformat()
    return Notice(f"{topic}-{stamp}", stamp, "memory", level, message, [message], upgrade=upgrade)


def _in_use(memory: Gauge) -> str:
    if memory.used is None or memory.limit is None:
        return "it was nearly full when last read"
    return f"{quantities.size(memory.used)} of {quantities.size(memory.limit)} is in use"


def _short(path: str) -> str:
    name = PurePosixPath(path).name
    return name if len(name) <= 32 else f"{name[:31]}…"
