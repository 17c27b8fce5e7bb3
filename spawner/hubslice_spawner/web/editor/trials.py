"""The templates and people by which a catalog is judged that is not in force."""

from math import inf

from hubslice_config import Catalog
from hubslice_config.periods import Period, window
from hubslice_config.quotas import Quotas

from ...admission.sizing import Candidate
from ...app import HubSlice
from ...catalog.effects import Present
from ...kinds.notebook.manifest import estimated_spec
from ...kinds.notebook.spawner import NotebookSpawner
from ...pacing import in_turns
from ...parts import Parts
from ...reports.report import Question
from ...reports.reporter import Reporter


def trying(spawner: NotebookSpawner, hubslice: HubSlice, trial: Parts) -> NotebookSpawner:
    scratch, stand_in = spawner.scratch_copy(), hubslice.trying(trial)
    # The copy shares the user and the database row, which a mere preview must not be able to set.
    settings = spawner.traits(config=True)
    for profile in stand_in.profiles:
        override = profile["kubespawner_override"]
        profile["kubespawner_override"] = {k: v for k, v in override.items() if k in settings}
    scratch.hubslice = stand_in
    return scratch


async def candidates(hubslice: HubSlice, trial: Parts) -> list[Candidate]:
    """Each template with its default choices, whoever may see it."""
    scratch, found = trying(hubslice.sample_spawner, hubslice, trial), []
    for profile in scratch.hubslice.profiles:
        profile.pop("allowed_groups", None)
    async for profile in in_turns(scratch.initialized_menu([])):
        found.append(Candidate(profile["slug"], scratch.try_on(profile, {}, estimated_spec)))
    return found


def present_of(parts: Parts) -> Present:
    runs = [run for run in parts.ledger.runs.values() if run.charged_since is not None]
    wishes = [request.wish for request in parts.request_table.pending.values()]
    wishes += [grant.wish for grant in parts.grant_table.all()]
    return Present(parts.clock(), parts.people, runs, wishes)


async def overspenders(
    in_force: Catalog, catalog: Catalog, reporter: Reporter, now: int
) -> set[str]:
    """The accounts that have spent more than one of the trial's budgets, be it theirs or not."""
    accounts = set()
    if catalog.quotas == in_force.quotas:
        return set()
    for period, budgets in _smallest_budgets(catalog.quotas).items():
        span = window(period, now, catalog.time_zone)
        since, before = (catalog.local_time(edge).date() for edge in span)
        report = await reporter.report(Question(since, before, "person"))
        async for row in in_turns(report.rows):
            cost = float(row.cost.get(catalog.currency or "", 0))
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
