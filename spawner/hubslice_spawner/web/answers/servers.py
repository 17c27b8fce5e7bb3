"""A person's templates and servers."""

from msgspec import Struct

from ...notices.notice import Upgrade
from ...policy.decision import State
from .common import Bytes, Cards, Cores, Html, Time
from .notices import Notice


class Gpu(Struct):
    label: str
    profile: str | None
    cards: Cards
    memory: Bytes | None
    count: int
    shared: bool


class Stop(Struct):
    """A forced stop to come. If it `shrinks`, the server only goes back to its own size."""

    at: Time
    reason: str
    shrinks: bool


class ComingStop(Stop):
    """`keeps_left` is null unless the run is to be stopped as idle.

    `upgrade` is the kind of request that would put it off.
    """

    code: str
    advice: str
    extendable_hours: float
    keeps_left: int | None
    upgrade: Upgrade | None


class Template(Struct):
    """`free` is how many more would fit now. `position` is the place in line, taken or to take."""

    name: str
    state: State
    free: int | None
    reason: str
    status: str
    display_name: str
    summary: str
    cpu: Cores
    memory: Bytes
    gpu: Gpu | None
    stop: Stop | None
    startable: bool
    requestable: bool
    position: int | None


class Templates(Struct):
    templates: list[Template]


class PickerParts(Struct):
    quota: Html
    cards: dict[str, Html]
    seen: str


class Size(Struct):
    guarantee: float | None
    limit: float | None


class Run(Struct):
    """`stops` is all that is coming. `stop`, `extendable_hours` and `keeps_left` are of the first.

    `ending_url` tells why the run has ended, to a caller that has lost its token with it.
    """

    template: str
    team: str | None
    started: Time | None
    gpu: Gpu | None
    stop: Stop | None
    stops: list[ComingStop]
    extendable_hours: float
    keeps_left: int | None
    last_oom: Time | None
    cpu: Size
    memory: Size
    ending_url: str
    extension_key: str


class Status(Struct):
    run: Run | None
    in_line: bool
    next_seconds: int
    notices: list[Notice]


class Pace(Struct):
    """When the hub would like the next report."""

    next_seconds: float


class DeviceMemory(Struct):
    """In bytes."""

    used: int | None
    limit: int | None


class Device(Struct):
    """`card` is a UUID, `instance` a slice's id, and `utilization` in percent."""

    card: str
    instance: int | None
    utilization: int | None
    memory: DeviceMemory


class GpuMetrics(Struct):
    """Null where the hub has no Prometheus."""

    gpus: list[Device] | None
