"""Places on the waitlist."""

from typing import Any

from msgspec import Struct, field

from ..policy.stamp import NOTEBOOK
from .workloads import WorkloadKey


class WaitlistEntry(Struct, frozen=True, omit_defaults=True):
    """A person has one at most."""

    account: str
    name: str = field(name="server")
    pod_key: str
    options: dict[str, Any]
    """As for a start: `profile`, and any choices."""
    estimate: str = field(name="outline")
    """A `PodEstimate`, as JSON, so that places are kept from a hub's first moment."""
    joined_at: int
    earlier_runs: tuple[str, ...] = ()
    auto_start: bool = False
    held_until: int | None = None
    kind: str = NOTEBOOK
    reach: str = ""
    """As JSON, the nodes that can mount each of their volumes, once a pod has shown those."""

    @property
    def template(self) -> str:
        return str(self.options["profile"])

    @property
    def workload(self) -> WorkloadKey:
        return WorkloadKey(self.kind, self.account, self.name)
