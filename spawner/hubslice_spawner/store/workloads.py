"""A workload is what someone wants to have running. A run is the life of one of its pods."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from ..policy.grants import HOUR
from ..policy.sizes import Size
from ..policy.stamp import Stamp
from ..policy.stops import Warned

LOST_GRANT = -1
"""Stands for the id of a grant that a restored database does not have."""


class WorkloadKey(NamedTuple):
    kind: str
    account: str
    name: str
    """Empty for a person's default server."""


class Run(Struct, frozen=True, omit_defaults=True):
    """Written before its pod is created, so that no pod can come and go unrecorded."""

    stamp: Stamp
    pod_key: str
    user_name: str
    name: str = field(name="server")
    """Its workload's."""
    created_at: int
    pod_uid: str = ""
    adopted: bool = False
    """HubSlice did not create its pod."""
    started_at: int | None = None
    charged_since: int | None = None
    """None before the pod is bound, and while its node is lost."""
    charged_until: int = 0
    parts: int = 0
    """Rows in the ledger so far: a run that is resized, or whose node returns, has several."""
    extended_hours: float = 0
    warnings: dict[str, Warned] = {}
    """By cause, how far its owner has been warned."""
    stop_code: str = ""
    stop_reason: str = ""
    """Only for a forced stop."""
    observed_stop: bool = False
    grant_id: int | None = None
    """At first that of its stamp. A renewal moves it on."""
    base: dict[str, int] = {}
    """The fields of its `Size` that grants have changed, as they were before."""
    reached: Size | None = None
    """The last size that it was brought to."""
    size_grants: tuple[int, ...] = ()
    """The grants that it drew on for that size."""
    unmet: dict[int, str] = {}
    """By id, why a grant's size could not be had in place."""
    shrink_due: bool = False
    kept_at: int = 0
    """When its owner last answered a warning of idleness with "Keep it"."""
    times_kept: int = 0

    @property
    def id(self) -> str:
        return self.stamp.run

    @property
    def workload(self) -> WorkloadKey:
        return WorkloadKey(self.stamp.kind, self.stamp.account, self.name)

    @property
    def time_up_at(self) -> int | None:
        if self.stamp.max_hours is None or self.started_at is None:
            return None
        return self.started_at + round((self.stamp.max_hours + self.extended_hours) * HOUR)

    def may_run_past(self, moment: int) -> bool:
        """As far as its time limit goes, if it is extended in full."""
        return not self.time_up_at or self.time_up_at + self.extendable_hours * HOUR > moment

    @property
    def extendable_hours(self) -> float:
        cap, usual = self.stamp.extend_to_hours, self.stamp.max_hours
        return max(round(cap - usual - self.extended_hours, 9), 0) if cap and usual else 0

    @property
    def extension_key(self) -> str:
        """Changes with each extension, so that one which is sent twice can be told."""
        return f"{self.id}:{round(self.extended_hours * HOUR * 1000)}"


class Places(Struct, frozen=True):
    """What a restart keeps. Each pod is a `PodEstimate`, as JSON, and is priced when it is read."""

    pod_key: str
    node: str
    """Of the old pod."""
    old: str
    new: str


class Restart(Struct, frozen=True, omit_defaults=True):
    """The outcome of a stop after which the workload starts again."""

    cause: Literal["upgrade", "waitlist", "node_lost"]
    began_at: int
    old_run: str
    options: dict[str, Any]
    fallback: dict[str, Any] | None = None
    """The options to go back to, should that start fail."""
    request_id: int | None = None
    places: Places | None = None


class Workload(Struct, frozen=True, omit_defaults=True):
    """It outlives its runs, and the hub."""

    template: str = ""
    team: str | None = None
    options: dict[str, Any] = {}
    """Its owner's choices, as for a start."""
    pods: int = 1
    running: bool = False
    """Whether it is wanted to."""
    restart: Restart | None = None
    runs: tuple[str, ...] = ()
    """The ids of the latest, oldest first: one for each pod, and those that they replaced."""

    @property
    def last_run(self) -> str:
        return self.runs[-1] if self.runs else ""

    def with_run(self, run: Run) -> "Workload":
        runs = (*(each for each in self.runs if each != run.id), run.id)[-2 * self.pods :]
        return replace(
            self, template=run.stamp.template, team=run.stamp.team, running=True, runs=runs
        )

    def stopped_with(self, run_id: str) -> "Workload":
        """Stopping a run of a former start, or ahead of a restart, changes nothing."""
        ends = run_id in self.runs[-self.pods :] and not self.restart
        return replace(self, running=False) if ends else self
