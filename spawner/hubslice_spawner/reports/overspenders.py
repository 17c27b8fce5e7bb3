"""Who has spent more than a budget, with or without a server that runs now."""

from math import inf

from hubslice_config import Catalog
from hubslice_config.periods import Period, window
from hubslice_config.quotas import Quotas

from ..pacing import in_turns
from .report import Question
from .reporter import Reporter


async def overspenders(reporter: Reporter, catalog: Catalog, now: int) -> set[str]:
    """The accounts that have spent more than one of the catalog's budgets, be it theirs or not."""
    accounts = set()
    for period, budgets in _smallest_budgets(catalog.quotas).items():
        span = window(period, now, catalog.time_zone)
        since, before = (catalog.local_time(edge).date() for edge in span)
        report = await reporter.report(Question(since, before, "person"))
        async for row in in_turns(report.rows):
            cost = float(sum(row.cost.values()))
            spent = {"gpu_hours": row.gpu_hours, "cpu_hours": row.cpu_hours, "cost": cost}
            if row.account and any(spent[name] > amount for name, amount in budgets.items()):
                accounts.add(row.account)
    return accounts


def _smallest_budgets(quotas: Quotas) -> dict[Period, dict[str, float]]:
    smallest: dict[Period, dict[str, float]] = {}
    for quota in (quotas.default, *quotas.groups.values(), *quotas.users.values()):
        for name, (amount, per, _) in quota.allowances(quotas.default).items():
            if per and amount is not None:
                budgets = smallest.setdefault(per, {})
                budgets[name] = min(float(amount), budgets.get(name, inf))
    return smallest
