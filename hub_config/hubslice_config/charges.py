"""What a pod counts for against limits and budgets, and what an hour of it costs."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from .catalog import Catalog, Template, TemplateGpu
from .gpu_requests import GpuRequest, gpu_request, gpus_in
from .quantities import GIB

Charge = Mapping[str, Fraction]
"""By the catalog's resource names, in cores, bytes and cards. Under a budget's name: per hour."""

_RATE_DIGITS = 6


class Priced(NamedTuple):
    pool: str | None
    gpu: GpuRequest | None
    """What the template or the pool says that a unit of its GPU resource is."""
    charge: Charge
    unit_rates: dict[str, Fraction]
    """For an hour of one more core, and of one more byte."""


def price(
    catalog: Catalog, name: str, requests: Mapping[str, int], selector: Mapping[str, str]
) -> Priced:
    """`requests` are in millicores and whole units. `name` may be that of a hub's own profile."""
    template = catalog.templates.get(name, _NO_TEMPLATE)
    pool_name = template.pool or _pool_selected_by(catalog, selector)
    pool = catalog.pools[pool_name] if pool_name else None
    declared = gpu_request(template, catalog.pool_of(template))
    if pool_name and not (declared and template.pool):
        with suppress(ValueError):  # such as a pool without GPUs
            like = Template(pool=pool_name, gpu=template.gpu or TemplateGpu())
            declared = gpu_request(like, pool)

    gpus = gpus_in(requests, declared)
    cards = Fraction(sum(gpu.cards for gpu in gpus))
    slices: Counter[str] = Counter()
    for gpu in gpus:
        if gpu.profile:
            slices[f"slices.{gpu.profile}"] += gpu.count
    charge = reserved(requests) | {"gpus": cards, "gpu_hours": cards, "servers": Fraction(1)}
    charge |= {resource: Fraction(count) for resource, count in slices.items()}
    if pool_name and cards:
        charge[f"gpus_by_pool.{pool_name}"] = cards

    rates = catalog.rates.stated() | (pool.rates.stated() if pool else {})
    unit_rates = {
        "cpu": rates.get("cpu", Fraction(0)),
        "memory": rates.get("memory", Fraction(0)) / GIB,
    }
    rate = template.rate
    if rate is None:
        rate = cards * rates.get("gpu", 0) + sum(
            charge[unit] * each for unit, each in unit_rates.items()
        )
    return Priced(pool_name, declared, charge | {"cost": round(rate, _RATE_DIGITS)}, unit_rates)


def resized(charge: Charge, unit_rates: Charge, requests: Mapping[str, int]) -> dict[str, Fraction]:
    """The charge of the same server with these cores and this memory."""
    new = {**charge, **reserved(requests)}
    more = sum((new[unit] - charge[unit]) * each for unit, each in unit_rates.items())
    return new | {"cost": round(max(charge["cost"] + more, Fraction(0)), _RATE_DIGITS)}


def reserved(requests: Mapping[str, int]) -> dict[str, Fraction]:
    """The part of a charge that a pod's spec tells by itself."""
    cores = Fraction(requests.get("cpu", 0), 1000)
    return {"cpu": cores, "cpu_hours": cores, "memory": Fraction(requests.get("memory", 0))}


def as_decimal(amount: Fraction) -> str:
    """To the millionth, which holds any rate exactly."""
    return f"{Decimal(round(amount * 10**_RATE_DIGITS)).scaleb(-_RATE_DIGITS):f}"


def _pool_selected_by(catalog: Catalog, selector: Mapping[str, str]) -> str | None:
    """The most specific pool whose labels a pod insists on."""
    matching = {
        name: len(pool.labels)
        for name, pool in catalog.pools.items()
        if pool.labels and pool.labels.items() <= selector.items()
    }
    return max(matching, key=matching.__getitem__, default=None)


_NO_TEMPLATE = Template()
