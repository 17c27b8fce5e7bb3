"""What a pod comes to under the catalog: its pool, its charge and its terms."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from hubslice_config import Catalog, Pool
from hubslice_config.charges import Priced, price

from ..cluster.effective_pod import EffectivePod
from ..cluster.objects import PodSpec
from ..cluster.rules import ClusterRules
from ..policy.decision import Ask
from ..policy.idle import IdleTerms
from ..policy.stamp import NOTEBOOK, Stamp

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
    def __init__(self, catalog: Callable[[], Catalog], rules: ClusterRules) -> None:
        self._catalog, self._rules = catalog, rules
        self._cached = lru_cache(maxsize=4096)(self._work_out)
        self._cached_for = catalog()

    def size(self, candidate: Candidate) -> Sized:
        if self._cached_for is not self._catalog():
            self._cached.cache_clear()
            self._cached_for = self._catalog()
        return self._cached(candidate.name, self._rules.effective_pod(candidate.spec or _NOTHING))

    def _work_out(self, name: str, pod: EffectivePod) -> Sized:
        catalog = self._catalog()
        template = catalog.templates.get(name)
        priced = price(catalog, name, pod.requests, dict(pod.demand.selector))
        pool = catalog.pools[priced.pool] if priced.pool else None
        ask = Ask(
            name,
            priced.charge,
            on_request=bool(template and template.on_request),
            fixed_pool=bool(pool and not pool.autoscale),
            max_hours=template.max_hours if template else None,
        )
        return Sized(pod, ask, pool, priced)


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
        dict(priced.charge),
        template_name,
        priced.pool,
        team,
        paying.cost_center if paying else None,
        catalog.currency,
        max_hours=template.max_hours if template else None,
        extend_to_hours=template.extend_to_hours if template else None,
        unit_rates={unit: rate for unit, rate in priced.unit_rates.items() if rate},
        grace=template.before_stop.grace if template and template.before_stop else 0,
        idle=IdleTerms.of(template.idle) if template and template.idle else None,
        kind=kind,
    )
