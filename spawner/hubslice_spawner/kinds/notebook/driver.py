"""Notebook servers as a kind of workload. JupyterHub starts and stops them, through the spawner."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

from hubslice_config import Catalog

from ...cluster.estimate import PodEstimate
from ...cluster.pod_watches import Json
from ...cluster.workload_pod import WorkloadPod, url_of
from ...hub.people import People
from ...hub.rest_api import HubRestApi
from ...hub.servers import HubServers
from ...policy.errors import Refused
from ...store.workloads import Run, WorkloadKey
from ...workloads.drivers import Instance, Phase, StartFailure
from .context import SpawnerContext
from .spawner import NotebookSpawner

_PHASES = {None: Phase.RUNNING, "spawn": Phase.STARTING, "stop": Phase.STOPPING}
_REMOVED = "The server that it was for has been removed."


@dataclass
class NotebookDriver:
    _people: People
    _servers: HubServers
    _api: HubRestApi
    _context_under: Callable[[Catalog], SpawnerContext]
    _trial: SpawnerContext | None = None
    replaces_pods: ClassVar[bool] = False

    async def until_ready(self) -> None:
        await self._api.until_serving()

    async def estimate(self, key: WorkloadKey, options: Mapping[str, Any]) -> PodEstimate | None:
        if not self.exists(key):
            raise ValueError(_REMOVED)
        spawner: NotebookSpawner = await self._servers.spawner(key.account, key.name).prepared()
        return self._for_estimates(spawner).estimate(await spawner.own_profiles(), options)

    def estimate_for_groups(self, groups: Iterable[str], template: str) -> PodEstimate | None:
        spawner: NotebookSpawner = self._servers.nobodys_spawner(groups)
        return self._for_estimates(spawner).estimate([], {"profile": template})

    async def estimate_templates(self) -> dict[str, PodEstimate | None]:
        return await self._for_estimates(self._servers.nobodys_spawner()).estimate_templates()

    def under(self, catalog: Catalog) -> Self:
        return dataclasses.replace(self, _trial=self._context_under(catalog))

    def _for_estimates(self, spawner: NotebookSpawner) -> NotebookSpawner:
        if self._trial:
            spawner = spawner.scratch_copy()
            spawner.hubslice = self._trial
        return spawner

    async def start(self, key: WorkloadKey, options: dict[str, Any]) -> StartFailure | None:
        if (owner := self._people.with_account(key.account)) is None:
            return StartFailure(_REMOVED)
        starting = None
        try:
            await self._api.begin_start(owner.name, key.name, options)
            starting = self._in_use(key)  # the hub drops the spawner of a start that fails
            why = await self._api.last_progress(owner.name, key.name)
        except Refused as refusal:
            why = str(refusal)
        await self.until_settled(key)
        if (spawner := self._in_use(key)) and spawner.ready:
            return None
        awaits_storage = bool(starting and starting.timed_out_on_storage)
        return StartFailure(why or "The server did not start.", awaits_storage)

    async def stop(self, key: WorkloadKey) -> None:
        if owner := self._people.with_account(key.account):
            await self._api.begin_stop(owner.name, key.name)
            await self.until_settled(key)

    async def until_settled(self, key: WorkloadKey) -> None:
        await self._servers.until_settled(key.account, key.name)

    def exists(self, key: WorkloadKey) -> bool:
        return self._servers.exists(key.account, key.name)

    def is_active(self, key: WorkloadKey) -> bool:
        return self._servers.is_running(key.account, key.name)

    def owns(self, key: WorkloadKey, pod_key: str) -> bool:
        if not self.is_active(key):
            return False
        # A start stamps its own pod, so one that it merely finds under its name may be anyone's.
        spawner = self._servers.spawner(key.account, key.name)
        return bool(spawner.pod_key == pod_key and spawner.pending != "spawn")

    def is_own_address(self, hub_address: str) -> bool:
        return hub_address == self._address

    @cached_property
    def _address(self) -> str:
        return self._servers.address()

    async def answers_in(self, pod: Json, seconds: float) -> bool:
        url = url_of(pod, self._servers.scheme)
        return url is not None and await self._servers.answers_at(url, seconds)

    def unclaimed(self, runs: Iterable[Run]) -> list[Run]:
        running = self._people.running_servers()
        # Only after a rename is the name that a run began with in doubt.
        in_doubt = (run for run in runs if (run.user_name, run.name) not in running)
        return [run for run in in_doubt if not self.is_active(run.workload)]

    def instance_in(self, pod: WorkloadPod) -> Instance | None:
        spawner = self._in_use(pod.workload)
        if not (spawner and spawner.active and spawner.pod_key == pod.key):
            return None
        return _Server(self, pod.workload, spawner) if spawner.has_claim_to(pod) else None

    def _in_use(self, key: WorkloadKey) -> NotebookSpawner | None:
        spawner: NotebookSpawner | None = self._servers.spawner_in_use(key.account, key.name)
        return spawner


@dataclass
class _Server:
    _driver: NotebookDriver
    _key: WorkloadKey
    _spawner: NotebookSpawner

    @property
    def phase(self) -> Phase:
        if self._spawner.start_cancelled:  # the hub stops it a second later
            return Phase.STOPPING
        return _PHASES.get(self._spawner.pending, Phase.UNREACHABLE)

    @property
    def options(self) -> dict[str, Any]:
        return self._spawner.saved_options

    async def answers(self, seconds: float) -> bool:
        return await self._spawner.answers(seconds)

    def set_unreachable(self, unreachable: bool) -> None:
        self._spawner.set_out_of_touch(unreachable)

    async def follow_end(self) -> None:
        await self._driver.until_ready()
        await self._driver.until_settled(self._key)
        await self._spawner.poll_now()
