"""What can be wrong between sections of a catalog that are each sound."""

from collections.abc import Iterator

from .catalog import Catalog
from .fields import did_you_mean
from .findings import KeyPath, Problem
from .gpu_requests import gpu_request
from .quotas import Quota


def conflicts(catalog: Catalog) -> list[Problem]:
    return [*_template_conflicts(catalog), *_limit_conflicts(catalog)]


def _template_conflicts(catalog: Catalog) -> Iterator[Problem]:
    defaults = [name for name, template in catalog.templates.items() if template.default]
    for name in defaults[1:]:
        yield ("templates", name, "default"), f"{defaults[0]!r} is the default already"

    vgpu_sizes: dict[str | None, str] = {}
    for name, template in catalog.templates.items():
        if template.pool and template.pool not in catalog.pools:
            hint = did_you_mean(template.pool, catalog.pools)
            yield ("templates", name, "pool"), f"unknown pool {template.pool!r}; {hint}"
            continue
        pool = catalog.pool_of(template)
        try:
            gpu_request(template, pool)
        except ValueError as error:
            yield ("templates", name, "gpu"), str(error)
            continue
        size = template.gpu and template.gpu.mig
        selects_nodes = "node_selector" in template.kubespawner_override
        if size and pool and pool.gpu and pool.gpu.mig == "vgpu" and not selects_nodes:
            other = vgpu_sizes.setdefault(template.pool, size)
            if other != size:
                yield (
                    ("templates", name, "gpu"),
                    f"vGPU pool {template.pool!r} cannot be both {other} and {size}: only its "
                    "labels tell the size, so declare a pool for each",
                )


def _limit_conflicts(catalog: Catalog) -> Iterator[Problem]:
    quotas = catalog.quotas
    entries: dict[KeyPath, Quota] = {("quotas", "default"): quotas.default}
    entries |= {("quotas", "groups", name): quota for name, quota in quotas.groups.items()}
    entries |= {("quotas", "users", name): quota for name, quota in quotas.users.items()}
    entries |= {("teams", name): team for name, team in catalog.teams.items()}
    for path, quota in entries.items():
        try:
            quota.allowances(quotas.default)
        except ValueError as error:
            yield path, str(error)
        for pool in quota.gpus_by_pool.keys() - catalog.pools.keys():
            hint = did_you_mean(pool, catalog.pools)
            yield (*path, "gpus_by_pool", pool), f"unknown pool {pool!r}; {hint}"

    rates = [catalog.rates, *(pool.rates for pool in catalog.pools.values())]
    priced = any(r.stated() for r in rates) or any(t.rate for t in catalog.templates.values())
    if priced and not catalog.currency:
        yield ("currency",), "is required with rates, as in currency: EUR"
    for path, quota in entries.items():
        if quota.cost is not None and not priced:
            yield (*path, "cost"), "nothing has a rate, so this budget would never be spent"
    if catalog.pilot_groups and catalog.mode != "observe":
        yield ("pilot_groups",), "applies only under mode: observe"
