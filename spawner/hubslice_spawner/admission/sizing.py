"""What a pod comes to under the catalog: its pool, its charge and its terms."""

import dataclasses
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec.structs import replace

from hubslice_config import Catalog, Pool
from hubslice_config.charges import Priced, highest

from ..cluster.effective_pod import EffectivePod
from ..cluster.objects import PodSpec
from ..cluster.occupancy import Occupancy
from ..cluster.placement import all_of
from ..cluster.rules import ClusterRules
from ..policy.decision import Ask, MainSize
from ..policy.idle import IdleTerms
from ..policy.stamp import NOTEBOOK, Stamp
from .landings import Landing, landings, terms_for
from .node_groups import NodeGroups

_NOTHING = PodSpec()


class Candidate(NamedTuple):
    """A workload that someone might start."""

    name: str
    """Its template's."""
    spec: PodSpec | None
    """None where it cannot be known before the start."""
    kind: str = NOTEBOOK


class Sized(NamedTuple):
    pod: EffectivePod
    ask: Ask
    pool: Pool | None
    priced: Priced


class Sizer:
    def __init__(
        self, catalog: Callable[[], Catalog], rules: ClusterRules, occupancy: Occupancy
    ) -> None:
        self._catalog, self._rules, self._occupancy = catalog, rules, occupancy
        self._landings = lru_cache(maxsize=4096)(self._find_landings)
        self._sizes = lru_cache(maxsize=4096)(self._work_out)
        self._cached_for: tuple[Catalog | None, int] = (None, 0)

    def landings(self, candidate: Candidate) -> tuple[Landing, ...]:
        return self._landings(candidate.name, self._pod(candidate))

    def size(self, candidate: Candidate, barred: frozenset[int] = frozenset()) -> Sized:
        """At the most that it comes to, if it keeps off the landings with these indexes."""
        return self._sizes(candidate.name, self._pod(candidate), barred)

    def _pod(self, candidate: Candidate) -> EffectivePod:
        catalog, nodes = self._catalog(), self._occupancy.nodes_version
        if self._cached_for[0] is not catalog or self._cached_for[1] != nodes:
            if self._cached_for[0] is not catalog:
                self._nodes = NodeGroups(catalog)
            self._nodes.follow(self._occupancy.nodes)
            self._landings.cache_clear()
            self._sizes.cache_clear()
            self._cached_for = catalog, nodes
        return self._rules.effective_pod(candidate.spec or _NOTHING)

    def _find_landings(self, name: str, pod: EffectivePod) -> tuple[Landing, ...]:
        return landings(self._catalog(), name, pod, self._nodes)

    def _work_out(self, name: str, pod: EffectivePod, barred: frozenset[int]) -> Sized:
        catalog, every = self._catalog(), self._landings(name, pod)
        template, own_pool = catalog.templates.get(name), every[0].priced.pool
        allowed = [each for index, each in enumerate(every) if index not in barred]
        priced = highest([each.priced for each in allowed if each.is_expected], own_pool)
        if terms := terms_for(allowed, [every[index] for index in sorted(barred)]):
            demand = replace(pod.demand, terms=all_of(pod.demand.terms, terms))
            pod = dataclasses.replace(pod, demand=demand)
        pool = catalog.pools[own_pool] if own_pool else None
        is_flat = template and template.rate is not None
        ask = Ask(
            name,
            priced.charge,
            on_request=bool(template and template.on_request),
            fixed_pool=bool(pool and not pool.autoscale),
            max_hours=template.max_hours if template else None,
            uncounted=priced.uncounted,
            has_unit_rates=not is_flat and any(priced.unit_rates.values()),
            main_sizes=tuple(_main_sizes(pod)),
        )
        return Sized(pod, ask, pool, priced)


def _main_sizes(pod: EffectivePod) -> Iterator[MainSize]:
    for resource, unit in (("cpu", 1000), ("memory", 1)):
        guarantee, limit = pod.main_requests.get(resource, 0), pod.main_limits.get(resource)
        if limit != guarantee:
            yield MainSize(
                resource, Fraction(guarantee, unit), Fraction(limit, unit) if limit else None
            )


def charge_fields(priced: Priced) -> dict[str, Any]:
    return {
        "charge": dict(priced.charge),
        "pool": priced.pool,
        "unit_rates": {unit: rate for unit, rate in priced.unit_rates.items() if rate},
        "is_highest": priced.is_highest,
    }


def new_stamp(
    catalog: Catalog,
    installation: str,
    run: str,
    *,
    kind: str,
    account: str,
    team: str | None,
    template_name: str,
    priced: Priced,
) -> Stamp:
    template, paying = catalog.templates.get(template_name), catalog.teams.get(team or "")
    return Stamp(
        installation,
        run,
        account,
        **charge_fields(priced),
        template=template_name,
        team=team,
        cost_center=paying.cost_center if paying else None,
        currency=catalog.currency,
        max_hours=template.max_hours if template else None,
        extend_to_hours=template.extend_to_hours if template else None,
        grace=template.before_stop.grace if template and template.before_stop else 0,
        idle=IdleTerms.of(template.idle) if template and template.idle else None,
        kind=kind,
    )
