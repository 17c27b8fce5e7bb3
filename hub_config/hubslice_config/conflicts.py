"""What can be wrong between sections of a catalog that are each sound."""

from collections.abc import Iterator

from .catalog import Catalog
from .fields import did_you_mean
from .findings import KeyPath, Problem
from .gpu_requests import gpu_request
from .quotas import Quota
from .validation import Gaps


def conflicts(catalog: Catalog, gaps: Gaps) -> list[Problem]:
    """A rule that rests on one of the gaps is not tried."""
    checks = (_pool_conflicts, _template_conflicts, _limit_conflicts)
    return [problem for check in checks for problem in check(catalog, gaps)]


def _pool_conflicts(catalog: Catalog, gaps: Gaps) -> Iterator[Problem]:
    for name, pool in catalog.pools.items():
        unlabelled = not (pool.labels or gaps.touch("pools", name, "labels"))
        if pool.hours and pool.hours.marks_nodes and unlabelled:
            yield (
                ("pools", name, "hours"),
                "keep and batch act on a pool's nodes, so give it labels",
            )


def _unknown_pool(name: str, path: KeyPath, catalog: Catalog, gaps: Gaps) -> Iterator[Problem]:
    if name not in catalog.pools and not gaps.hide("pools", name):
        yield path, f"unknown pool {name!r}; {did_you_mean(name, catalog.pools)}"


def _template_conflicts(catalog: Catalog, gaps: Gaps) -> Iterator[Problem]:
    defaults = [name for name, template in catalog.templates.items() if template.default]
    for name in defaults[1:]:
        yield ("templates", name, "default"), f"{defaults[0]!r} is the default already"

    vgpu_sizes: dict[str | None, str] = {}
    for name, template in catalog.templates.items():
        if not template.pool:
            continue
        if template.pool not in catalog.pools:
            yield from _unknown_pool(template.pool, ("templates", name, "pool"), catalog, gaps)
            continue
        if gaps.touch("templates", name, "gpu") or any(
            gaps.hide("pools", template.pool, "gpu", key) for key in ("model", "mig", "profile")
        ):
            continue
        pool, size = catalog.pools[template.pool], template.gpu and template.gpu.mig
        path = ("templates", name, "gpu", "mig") if size else ("templates", name, "gpu")
        try:
            gpu_request(template, pool)
        except ValueError as error:
            yield path, str(error)
            continue
        selects_nodes = "node_selector" in template.kubespawner_override
        if size and pool.gpu and pool.gpu.mig == "vgpu" and not selects_nodes:
            other = vgpu_sizes.setdefault(template.pool, size)
            if other != size:
                yield (
                    path,
                    f"vGPU pool {template.pool!r} cannot be both {other} and {size}: only its "
                    "labels tell the size, so declare a pool for each",
                )


def _limit_conflicts(catalog: Catalog, gaps: Gaps) -> Iterator[Problem]:
    quotas = catalog.quotas
    entries: dict[KeyPath, Quota] = {("quotas", "default"): quotas.default}
    entries |= {("quotas", "groups", name): quota for name, quota in quotas.groups.items()}
    entries |= {("quotas", "users", name): quota for name, quota in quotas.users.items()}
    entries |= {("teams", name): team for name, team in catalog.teams.items()}
    for path, quota in entries.items():
        try:
            quota.allowances(quotas.default)
        except ValueError as error:
            if not (gaps.hide(*path, "per") or gaps.hide("quotas", "default", "per")):
                yield path, str(error)
        for pool in quota.gpus_by_pool:
            yield from _unknown_pool(pool, (*path, "gpus_by_pool", pool), catalog, gaps)

    rates = [catalog.rates, *(pool.rates for pool in catalog.pools.values())]
    priced = any(r.stated() for r in rates) or any(t.rate for t in catalog.templates.values())
    if priced and not catalog.currency and not gaps.hide("currency"):
        yield ("currency",), "is required with rates, as in currency: EUR"
    if not (priced or any(map(_might_hold_a_rate, gaps.paths))):
        for path, quota in entries.items():
            if quota.cost is not None:
                yield (*path, "cost"), "nothing has a rate, so this budget would never be spent"
    if catalog.pilot_groups and catalog.mode != "observe" and not gaps.hide("mode"):
        yield ("pilot_groups",), "applies only under mode: observe"


def _might_hold_a_rate(path: KeyPath) -> bool:
    is_whole_entry = path[0] in ("pools", "templates") and len(path) <= 2
    return is_whole_entry or "rates" in path or "rate" in path
