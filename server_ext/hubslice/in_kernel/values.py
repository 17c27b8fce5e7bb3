"""The values of `hubslice.usage()` and `hubslice.quota()`."""

from dataclasses import dataclass, field
from datetime import datetime

from hubslice.display.gpus import remark
from hubslice.display.meters import Group, as_text
from hubslice.display.quota import away_note
from hubslice.display.usage import kernel_meter, usage_groups
from hubslice.hub.remembered import HubState
from hubslice.measure.figures import Sample

NO_LIMITS = "Your quota has no limits."


@dataclass(frozen=True, repr=False)
class Usage(Sample):
    """What this server uses now, in cores and bytes. A figure that cannot be read is None."""

    def __repr__(self) -> str:
        groups = usage_groups(self)
        if self.kernels:
            meters = [kernel_meter(kernel, remark(self.gpus)) for kernel in self.kernels]
            groups.append(Group("Kernels", meters=meters))
        return as_text(groups, self.gpu_problem)


@dataclass(frozen=True)
class Limit:
    """One limit, in cores, bytes, cards, hours or money. Only a budget has `per` and `resets`."""

    scope: str
    resource: str
    used: float | None
    limit: float | None
    per: str | None = None
    resets: datetime | None = None
    currency: str | None = None

    @property
    def left(self) -> float | None:
        return None if self.used is None or self.limit is None else max(0, self.limit - self.used)


@dataclass(frozen=True, repr=False)
class Quota:
    """The owner's and their teams' limits, as the hub gave them `age` seconds ago."""

    limits: tuple[Limit, ...]
    hub: HubState
    age: float | None = field(compare=False)
    groups: tuple[Group, ...] = field(default=(), compare=False)

    def __repr__(self) -> str:
        if self.hub == "absent":
            return "No quota: this server has no hub with HubSlice."
        note = away_note(self.age) if self.hub == "away" else None
        return as_text(self.groups, note) or "\n".join(map(str, self.limits)) or NO_LIMITS
