"""Feeds the decision function from the catalog, the cluster view and the store."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from hubslice_config import Catalog, Pool
from hubslice_config.gpu_requests import GpuRequest, gpu_request

from .cluster.admission import Admitted
from .cluster.objects import PodSpec
from .cluster.stamps import charge_of
from .cluster.view import ClusterView
from .policy.decision import Ask, Decision, State, decide
from .policy.quota import Standing, standing
from .policy.room import Room
from .store.upgrades import Upgrades


class Person(NamedTuple):
    name: str
    account: str
    """Outlasts a rename, and differs for a new user who gets a deleted one's name and id."""
    groups: tuple[str, ...]

    @classmethod
    def of(cls, user: Any) -> "Person":
        row = user.orm_user
        created = f"{row.created:%Y%m%d%H%M%S%f}" if row.created else ""
        return cls(row.name, f"{row.id}:{created}", tuple(group.name for group in row.groups))


class Candidate(NamedTuple):
    """A server that someone might start."""

    name: str
    spec: PodSpec | None
    """None where it cannot be known before the start."""


class Sized(NamedTuple):
    pod: Admitted
    ask: Ask
    pool: Pool | None
    gpu: GpuRequest | None
    """As the template declares it."""


class Gate:
    def __init__(
        self,
        catalog: Catalog,
        installation: str,
        view: ClusterView,
        upgrades: Upgrades,
        normalize_name: Callable[[str], str],
    ) -> None:
        self.catalog = catalog
        self.installation = installation
        self.view = view
        self.upgrades = upgrades
        users = {normalize_name(name): quota for name, quota in catalog.quotas.users.items()}
        self._quotas = catalog.quotas.model_copy(update={"users": users})
        self._size = lru_cache(maxsize=4096)(self._work_out_size)

    def standing(self, person: Person) -> Standing:
        return standing(
            self._quotas.limits_for(person.name, person.groups),
            self.view.holdings.of(person.name),
            self.upgrades.grants_of(person.account),
            datetime.now(UTC),
        )

    def size(self, candidate: Candidate) -> Sized:
        return self._size(candidate.name, self.view.admit(candidate.spec or _NOTHING))

    def decide(self, candidate: Candidate, standing: Standing) -> Decision:
        pod, ask, pool, _ = self.size(candidate)
        if candidate.spec is None:
            return decide(ask, standing, Room(None, cause="Its size is set when it starts."))
        room = self.view.room(pod)
        if pool and pool.autoscale and not room.free:
            to_come = pool.autoscale.max_nodes - self.view.count_nodes(pool.labels)
            ask = ask._replace(nodes_to_come=max(to_come, 0))
        return decide(ask, standing, room)

    def is_free(self, candidate: Candidate, standing: Standing) -> bool:
        return self.decide(candidate, standing).state is State.AVAILABLE

    def _work_out_size(self, name: str, pod: Admitted) -> Sized:
        template = self.catalog.templates.get(name)
        pool = self.catalog.pool_of(template) if template else None
        gpu = gpu_request(template, pool) if template else None
        ask = Ask(
            name,
            charge_of(pod.requests, gpu),
            on_request=bool(template and template.on_request),
            fixed_pool=bool(pool and not pool.autoscale),
        )
        return Sized(pod, ask, pool, gpu)


_NOTHING = PodSpec()
