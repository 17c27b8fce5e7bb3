"""Our values as the REST API gives them."""

from typing import cast, overload

from hubslice_config import Catalog
from hubslice_config.gpu_requests import gpus_in
from hubslice_config.quantities import GIB

from ..admission.gate import Sized
from ..policy.quota import Limit
from ..policy.stops import SHRINK, Stop
from ..policy.words import sentence
from .answers import quota, servers


@overload
def iso(moment: int, catalog: Catalog) -> str: ...
@overload
def iso(moment: int | None, catalog: Catalog) -> str | None: ...
def iso(moment: int | None, catalog: Catalog) -> str | None:
    return None if moment is None else catalog.local_time(moment).isoformat()


def limit_model(limit: Limit, catalog: Catalog) -> quota.Limit:
    budget = limit.budget
    return quota.Limit(
        scope=limit.scope,
        resource=limit.resource,
        used=limit.used,
        limit=limit.limit,
        per=cast(quota.Per, budget.per) if budget else None,
        resets=iso(budget.window.end, catalog) if budget else None,
        currency=budget.currency if budget else None,
    )


def stop_model(stop: Stop | None, catalog: Catalog) -> servers.Stop | None:
    if stop is None:
        return None
    return servers.Stop(iso(stop.at, catalog), sentence(stop.reason), shrinks=stop.code == SHRINK)


def gpu_model(size: Sized) -> servers.Gpu | None:
    for gpu in gpus_in(size.pod.requests, size.priced.gpu):
        return servers.Gpu(
            label=gpu.label,
            profile=gpu.profile,
            cards=gpu.cards,
            memory=gpu.memory_gb and gpu.memory_gb * GIB,
            count=gpu.count,
            shared=gpu.shared,
        )
    return None
