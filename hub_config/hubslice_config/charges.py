"""What a pod counts for against limits and budgets, and what an hour of it costs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from .catalog import Catalog, Template, TemplateGpu
from .gpu_requests import GpuRequest, gpu_request, gpus_in, looks_like_a_gpu
from .node_kinds import NodeKind, as_labelled
from .quantities import GIB

Charge = Mapping[str, Fraction]
"""By the catalog's resource names, in cores, bytes and cards. Under a budget's name: per hour."""

_RATE_DIGITS = 6


class Priced(NamedTuple):
    pool: str | None
    gpu: GpuRequest | None
    """What a unit of its GPU resource is."""
    charge: Charge
    unit_rates: dict[str, Fraction]
    """For an hour of one more core, and of one more byte."""
    uncounted: str = ""
    """How it asks for a GPU of unknown size. That is charged as a whole card."""
    is_highest: bool = False
    """The charge depends on the node, and this is the most that it can come to."""


def price(
    catalog: Catalog,
    name: str,
    requests: Mapping[str, int],
    selector: Mapping[str, str],
    node: NodeKind = NodeKind(),  # noqa: B008 - it is immutable
    claims: int = 0,
) -> Priced:
    """`requests` are in millicores and whole units. `name` may be that of a hub's own profile."""
    template = catalog.templates.get(name, _NO_TEMPLATE)
    own_pool = own_pool_of(catalog, name, selector)
    pool_names = list(filter(None, (own_pool, node.pool)))
    pool_name = next(iter(pool_names), None)
    declared = gpu_request(template, catalog.pool_of(template))
    if pool_name and not (declared and template.pool):
        with suppress(ValueError):  # such as a pool without GPUs
            like = Template(pool=pool_name, gpu=template.gpu or TemplateGpu())
            declared = gpu_request(like, catalog.pools[pool_name])

    assumed = gpus_in(requests, declared)
    gpus = [as_labelled(gpu, node.gpu_labels) for gpu in assumed]
    declared = next((gpu for gpu in gpus if gpu not in assumed), declared)
    unknown = [] if gpus else [it for it, n in requests.items() if n and looks_like_a_gpu(it)]
    cards = Fraction(sum(gpu.cards for gpu in gpus) + (claims or bool(unknown)))
    slices: Counter[str] = Counter()
    for gpu in gpus:
        if gpu.profile:
            slices[f"slices.{gpu.profile}"] += gpu.count
    charge = reserved(requests) | {"gpus": cards, "gpu_hours": cards, "servers": Fraction(1)}
    charge |= {resource: Fraction(count) for resource, count in slices.items()}
    charge |= {f"gpus_by_pool.{pool}": cards for pool in pool_names if cards}

    rates = catalog.rates.stated()
    for pool in pool_names:
        rates |= catalog.pools[pool].rates.stated()
    unit_rates = {
        "cpu": rates.get("cpu", Fraction(0)),
        "memory": rates.get("memory", Fraction(0)) / GIB,
    }
    rate = template.rate
    if rate is None:
        rate = cards * rates.get("gpu", 0) + sum(
            charge[unit] * each for unit, each in unit_rates.items()
        )
    charge["cost"] = round(rate, _RATE_DIGITS)
    uncounted = "a resource claim" if claims else next(iter(unknown), "")
    return Priced(pool_name, declared, charge, unit_rates, uncounted)


def highest(prices: Sequence[Priced], own_pool: str | None) -> Priced:
    """For a pod that may come to any of these."""
    dearest = max(prices, key=lambda it: (it.charge["gpus"], it.charge["cost"]))
    if all((it.pool, it.charge) == (dearest.pool, dearest.charge) for it in prices):
        return dearest
    resources = dict.fromkeys(resource for it in prices for resource in it.charge)
    charge = {name: max(it.charge.get(name, Fraction(0)) for it in prices) for name in resources}
    pool = dearest.pool if len({it.pool for it in prices}) == 1 else own_pool
    return dearest._replace(pool=pool, charge=charge, is_highest=True)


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


def own_pool_of(catalog: Catalog, name: str, selector: Mapping[str, str]) -> str | None:
    """Its template's, or else the most specific pool whose labels a pod insists on."""
    if named := catalog.templates.get(name, _NO_TEMPLATE).pool:
        return named
    matching = {
        name: len(pool.labels)
        for name, pool in catalog.pools.items()
        if pool.labels and pool.labels.items() <= selector.items()
    }
    return max(matching, key=matching.__getitem__, default=None)


_NO_TEMPLATE = Template()
