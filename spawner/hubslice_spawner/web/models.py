"""Our values as the REST API gives them."""

from typing import Any

from hubslice_config import Catalog
from hubslice_config.gpu_requests import gpus_in
from hubslice_config.quantities import GIB

from ..admission.gate import Sized
from ..policy.quota import Limit
from ..policy.stops import SHRINK, Stop
from ..policy.words import sentence


def iso(moment: int | None, catalog: Catalog) -> str | None:
    return None if moment is None else catalog.local_time(moment).isoformat()


def limit_model(limit: Limit, catalog: Catalog) -> dict[str, Any]:
    budget = limit.budget
    return {
        "scope": limit.scope,
        "resource": limit.resource,
        "used": limit.used,
        "limit": limit.limit,
        "per": budget.per if budget else None,
        "resets": iso(budget.window.end, catalog) if budget else None,
        "currency": budget.currency if budget else None,
    }


def stop_model(stop: Stop | None, catalog: Catalog) -> dict[str, Any] | None:
    return stop and {
        "at": iso(stop.at, catalog),
        "reason": sentence(stop.reason),
        "shrinks": stop.code == SHRINK,
    }


def gpu_model(size: Sized) -> dict[str, Any] | None:
    for gpu in gpus_in(size.pod.requests, size.priced.gpu):
        return {
            "label": gpu.label,
            "profile": gpu.profile,
            "cards": gpu.cards,
            "memory": gpu.memory_gb and gpu.memory_gb * GIB,
            "count": gpu.count,
            "shared": gpu.shared,
        }
    return None
