"""What a kind of workload has to supply. All else is the same for every kind."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol, Self

from hubslice_config import Catalog

from ..cluster.estimate import PodEstimate
from ..cluster.pod_watches import Json
from ..cluster.workload_pod import FoundPod, WorkloadPod
from ..store.workloads import Run, WorkloadKey


class Phase(Enum):
    STARTING = auto()
    RUNNING = auto()
    UNREACHABLE = auto()
    STOPPING = auto()


class StartFailure(NamedTuple):
    message: str
    awaits_storage: bool = False
    """Its time ran out while a volume was still attached elsewhere."""


class Instance(Protocol):
    """What a driver has running in one pod."""

    @property
    def phase(self) -> Phase: ...

    @property
    def options(self) -> dict[str, Any]:
        """With which it would start again as it is."""

    async def answers(self, seconds: float) -> bool: ...

    def set_unreachable(self, unreachable: bool) -> None: ...

    async def follow_end(self) -> None:
        """Its pod has ended, and nobody asked for that."""


class Driver(Protocol):
    @property
    def replaces_pods(self) -> bool:
        """Whether the workload goes on when a pod ends."""

    async def until_ready(self) -> None:
        """Until it can start and stop things."""

    async def estimate(self, key: WorkloadKey, options: Mapping[str, Any]) -> PodEstimate | None:
        """Its pod. Raises ValueError for what is not on offer. None if only a start can tell."""

    def estimate_for_groups(self, groups: Iterable[str], template: str) -> PodEstimate | None:
        """The same, for any member of these groups."""

    async def estimate_templates(self) -> dict[str, PodEstimate | None]:
        """Each of the catalog's, whoever may start it."""

    def under(self, catalog: Catalog) -> Self:
        """Its estimates are those of another catalog. It is only for asking."""

    async def start(self, key: WorkloadKey, options: dict[str, Any]) -> StartFailure | None:
        """Returns once it is ready, or has failed."""

    async def stop(self, key: WorkloadKey) -> None:
        """Returns once it has stopped. Only the `Stopper` calls this."""

    async def until_settled(self, key: WorkloadKey) -> None:
        """Until it is neither starting nor stopping."""

    def exists(self, key: WorkloadKey) -> bool:
        """False once its owner has removed it."""

    def is_active(self, key: WorkloadKey) -> bool: ...

    def owns(self, key: WorkloadKey, pod_key: str) -> bool:
        """Whether a pod that no start of ours announced is the workload's all the same."""

    def is_own_address(self, hub_address: str) -> bool:
        """Whether a pod that was given this address reports to our hub."""

    async def answers_in(self, pod: Json, seconds: float) -> bool:
        """For a pod in which it knows of no instance."""

    def unclaimed(self, runs: Iterable[Run]) -> list[Run]:
        """Those of its kind that it has let go of, or knows nothing of."""

    def instance_in(self, pod: WorkloadPod) -> Instance | None: ...


class Drivers(dict[str, Driver]):
    """By kind. A pod of a kind that has none is charged and held to its limits, and no more."""

    def instance_in(self, pod: WorkloadPod) -> Instance | None:
        driver = self.get(pod.stamp.kind)
        return driver.instance_in(pod) if driver else None

    def started_here(self, pod: FoundPod) -> bool:
        """By this very hub, whichever database it had then."""
        driver = self.get(pod.stamp.kind) if pod.stamp else None
        return bool(driver and pod.hub_address and driver.is_own_address(pod.hub_address))

    async def until_ready(self) -> None:
        for driver in self.values():
            await driver.until_ready()
