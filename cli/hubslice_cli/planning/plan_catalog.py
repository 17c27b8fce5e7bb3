"""The catalog that goes with a plan."""

import math
from fractions import Fraction
from typing import Any

from hubslice_config.gpu_facts import mig_share
from hubslice_config.quantities import GIB

from .drafts import Draft, counted, gpu_pool, typed_cores
from .resources import Resources
from .sizing import HOURS_A_WEEK, Plan

_WITHOUT_A_SHAPE = Resources.of(2, 8 * GIB)
_DESCRIPTIONS = {
    "workspaces": "Everyday work.",
    "services": "Dashboards, model APIs and launchers.",
}


def plan_catalog(plan: Plan) -> Draft:
    draft = Draft(["Drafted by `hubslice plan`. Give each pool's nodes the label that it names."])
    _add_cpu(draft, plan)
    cores, cards = plan.cpu_reserved, Fraction(plan.gpus)
    if plan.workload.training and plan.gpus:
        shape = chosen[1] if (chosen := plan.chosen("training")) else None
        model = plan.workload.training.model or (shape.model if shape else None)
        _add_pool(draft, plan, "training", {"model": model or "GPU"})
        cores += plan.gpus * _add_gpu_template(draft, plan, "training", "training", Fraction(1))
    for pool in plan.slice_pools:
        _add_pool(draft, plan, pool.name, {"model": pool.model.name, "mig": "mixed"})
        for size, count in pool.wanted.items():
            share, name = mig_share(size, pool.model), f"{pool.name}-{size}"
            cores += count * _add_gpu_template(draft, plan, name, pool.name, share, size)
            cards += count * share
    _add_teams(draft, plan.workload.teams, {"cpu_hours": cores, "gpu_hours": cards})
    return draft


def _add_pool(draft: Draft, plan: Plan, name: str, gpu: dict[str, str] | None = None) -> None:
    chosen = plan.chosen(name)
    comment = (
        f"{counted(chosen[0].nodes, 'node')} of the shape {chosen[0].shape}." if chosen else ""
    )
    entry = {"labels": {"pool": name}} | (gpu_pool(gpu) if gpu else {})
    draft.add("pools", name, entry, comment)


def _add_cpu(draft: Draft, plan: Plan) -> None:
    if plan.servers:
        _add_pool(draft, plan, "cpu")
    for kind, (_, each) in plan.servers.items():
        name = kind.removesuffix("s")
        entry = {"display_name": name.title(), "description": _DESCRIPTIONS[kind], "pool": "cpu"}
        template = entry | each.size.typed()
        if (reserved := plan.workload.reserved(each)) != each.size:
            guarantee = typed_cores(reserved.millicores)
            template["cpu"] = {"guarantee": guarantee, "limit": template["cpu"]}
        first = "templates" not in draft.data
        draft.add("templates", name, template | ({"default": True} if first else {}))


def _add_gpu_template(
    draft: Draft, plan: Plan, name: str, pool: str, share: Fraction, mig: str | None = None
) -> Fraction:
    """Returns its cores. It gets as large a part of its node as it has of the node's cards."""
    if chosen := plan.chosen(pool):
        size, comment = chosen[0].usable.part(share / chosen[1].gpus), ""
    else:
        workspaces = plan.workload.workspaces
        size = workspaces.size if workspaces else _WITHOUT_A_SHAPE
        comment = "No node shape has this GPU, so check that these cores and this memory fit."
    entry: dict[str, Any] = {"pool": pool, **size.typed()}
    entry["gpu"] = {"mig": mig} if mig else {"count": 1}
    if plan.workload.teams:
        # Anyone else would use the cards without a budget.
        entry["groups"] = plan.workload.teams
    draft.add("templates", name, entry, comment)
    return Fraction(size.millicores, 1000)


def _add_teams(draft: Draft, teams: list[str], planned: dict[str, Fraction]) -> None:
    comment = (
        f"Each team is the hub group of its name, and has an equal share of the week's "
        f"{HOURS_A_WEEK} hours on all the cores and cards that are planned."
    )
    for team in teams:
        budgets = {
            budget: math.ceil(amount * HOURS_A_WEEK / len(teams) * 100) / 100
            for budget, amount in planned.items()
            if amount
        }
        draft.add("teams", team, budgets | {"per": "week"}, comment)
        comment = ""
