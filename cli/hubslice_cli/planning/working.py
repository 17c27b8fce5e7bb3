"""A plan as tables that show their working, and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from hubslice_config.quantities import GIB, format_bytes, format_cores, format_number

from .cards import Layout
from .drafts import counted
from .mig_config import NodeConfig
from .resources import Resources
from .sizing import HOURS_A_WEEK, Plan

Row = tuple[str, ...]


def table(rows: Sequence[Row]) -> str:
    """Lines are never folded, so that they can be searched and pasted."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(lines)


def number(amount: Fraction | int) -> int | float:
    return int(amount) if amount == int(amount) else round(float(amount), 3)


def plan_text(plan: Plan) -> str:
    tables = []
    if totals := [*_server_rows(plan), *_training_rows(plan)]:
        tables.append([("What", "Amount", "Working"), *totals])
    if plan.slice_pools:
        tables.append([("Card", "Cards", "Slices on each"), *_card_rows(plan)])
    if nodes := list(_node_rows(plan)):
        tables.append([("Pool", "Shape", "Nodes", "Working"), *nodes])
    return "\n\n".join(map(table, tables))


def _server_rows(plan: Plan) -> Iterator[Row]:
    load, teams = plan.workload, counted(len(plan.workload.teams), "team")
    if load.workspaces:
        active = f"{format_number(load.workspaces.active * 100)}% active"
        working = f"{teams} x {load.people_per_team} people x {active}, rounded up"
        yield "Workspaces at once", str(plan.servers["workspaces"][0]), working
    if load.services:
        yield "Services", str(plan.servers["services"][0]), f"{teams} x {load.services.per_team}"
    if not (servers := plan.servers.values()):
        return
    cores = " + ".join(f"{count} x {format_cores(each.cpu)}" for count, each in servers)
    yield "CPU", format_cores(plan.cpu), cores
    if (ratio := load.oversubscribe.cpu) > 1:
        working = f"{format_cores(plan.cpu)} / {format_number(ratio)}, oversubscribed"
        yield "CPU reserved", format_cores(plan.cpu_reserved), working
    memory = " + ".join(f"{count} x {format_bytes(each.memory)}" for count, each in servers)
    yield "Memory", format_bytes(plan.memory), memory


def _training_rows(plan: Plan) -> Iterator[Row]:
    if not (training := plan.workload.training):
        return
    hours, teams = format_number(plan.gpu_hours_per_team), len(plan.workload.teams)
    working = f"{counted(plan.gpus, 'GPU')} x {HOURS_A_WEEK} hours / {counted(teams, 'team')}"
    yield "GPU hours a team a week", hours, working
    if (jobs := training.jobs_per_team_per_week) and plan.gpu_hours_per_job is not None:
        working = f"{hours} / {format_number(jobs)} jobs a week"
        yield "GPU hours a job", format_number(plan.gpu_hours_per_job), working


def _card_rows(plan: Plan) -> Iterator[Row]:
    for pool in plan.slice_pools:
        slices = counted(sum(pool.wanted.values()), "slice")
        yield pool.model.name, str(pool.layouts.total()), f"(the fewest that hold {slices})"
        yield from (("", f"  {cards}", str(layout)) for layout, cards in pool.layouts.items())


def _node_rows(plan: Plan) -> Iterator[Row]:
    load = plan.workload
    cards = {"training": plan.gpus} | {pool.name: pool.layouts.total() for pool in plan.slice_pools}
    for count in plan.node_counts:
        shape = load.nodes[count.shape]
        if shape.gpus:
            working = f"{counted(cards[count.pool], 'card')} / {shape.gpus} a node, rounded up"
        else:
            alone = [
                counted(min(count.usable.holds(load.reserved(each)), shape.most_pods), kind[:-1])
                for kind, (_, each) in plan.servers.items()
            ]
            holds = " or ".join(alone) + (", or a mix" if len(alone) > 1 else "")
            working = f"each has {count.usable} after the overhead: {holds}"
        yield count.pool, f"{'' if count.chosen else 'or '}{count.shape}", str(count.nodes), working
    for pool, need in plan.without_a_shape.items():
        yield pool, "none", "?", f"not counted: under nodes, give a shape with {need}"
    for name in sorted(load.nodes.keys() - {count.shape for count in plan.node_counts}):
        kinds = [] if load.nodes[name].gpus else plan.too_small(load.nodes[name])
        yield "", name, "0", f"too small for {' or '.join(kinds)}" if kinds else "nothing needs it"


def plan_json(plan: Plan) -> dict[str, Any]:
    per_job = plan.gpu_hours_per_job
    return {
        "cpu": number(plan.cpu),
        "cpu_reserved": number(plan.cpu_reserved),
        "memory_gib": number(Fraction(plan.memory, GIB)),
        "gpus": plan.gpus,
        "gpu_hours_per_team_per_week": number(plan.gpu_hours_per_team),
        "gpu_hours_per_job": None if per_job is None else number(per_job),
        **{kind: plan.servers.get(kind, (0,))[0] for kind in ("workspaces", "services")},
        "nodes": [n._asdict() | {"usable": room_json(n.usable)} for n in plan.node_counts],
        "pools_without_a_shape": list(plan.without_a_shape),
        "mig": [
            {"pool": pool.name, "model": pool.model.name}
            | layouts_json(pool.layouts, plan.mig_configs(pool))
            for pool in plan.slice_pools
        ],
    }


def room_json(room: Resources) -> dict[str, float]:
    cores, gib = Fraction(room.millicores, 1000), Fraction(room.memory, GIB)
    return {"cpu": number(cores), "memory_gib": number(gib)}


def layouts_json(layouts: Mapping[Layout, int], configs: list[NodeConfig]) -> dict[str, Any]:
    return {
        "cards": sum(layouts.values()),
        "layouts": [{"cards": cards, "slices": layout.counts} for layout, cards in layouts.items()],
        "node_labels": {config.name: config.nodes for config in configs},
    }
