"""What a spawner is given. JupyterHub makes spawners, so it comes through the config."""

from typing import Any, NamedTuple, Protocol

from hubslice_config import Catalog
from hubslice_config.profiles import Profile

from ...admission.grants import GrantsInForce
from ...admission.quotas import QuotaTracker
from ...admission.reservations import Reservations
from ...admission.sizing import Sizer
from ...admission.starts import Admission
from ...cluster.own_pods import OwnPods
from ...cluster.pod_api import PodApi
from ...policy.names import Renaming
from ...signals import Changes
from ...tasks import Tasks
from ...workloads.kept_claims import KeptClaims
from ...workloads.recorder import RunRecorder
from ...workloads.stopper import Stopper


class AdmissionParts(NamedTuple):
    admission: Admission
    quotas: QuotaTracker
    grants: GrantsInForce
    sizer: Sizer
    reservations: Reservations
    recorder: RunRecorder


class PodParts(NamedTuple):
    pods: OwnPods
    pod_api: PodApi
    recorder: RunRecorder
    stopper: Stopper
    changes: Changes
    tasks: Tasks
    kept_claims: KeptClaims


class SpawnerContext(Protocol):
    @property
    def catalog(self) -> Catalog: ...

    @property
    def profiles(self) -> list[Profile]:
        """The catalog's templates."""

    @property
    def menus(self) -> dict[str, list[Any]]:
        """A cache, which is emptied when the catalog changes."""

    @property
    def retired_names(self) -> Renaming: ...

    @property
    def hide_gpus(self) -> bool: ...

    @property
    def unschedulable_timeout(self) -> float: ...

    async def admission_parts(self) -> AdmissionParts:
        """Like `pod_parts`, once HubSlice has opened its database."""

    async def pod_parts(self) -> PodParts: ...
