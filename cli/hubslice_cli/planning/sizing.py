"""From a workload to totals, nodes and cards."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from hubslice_config.findings import Finding, Problem
from hubslice_config.gpu_facts import GpuModel, canonical_mig, find_model
from hubslice_config.validation import locate, read_section
from hubslice_config.yaml_text import YamlText

from .cards import Layout, fewest_cards
from .mig_config import NodeConfig, node_configs
from .node_counts import Pods, fewest_nodes
from .resources import Resources
from .workload import NodeShape, Sized, Workload

HOURS_A_WEEK = 168
_NO_PODS = Pods(0, Resources(1, 1))


class NodeCount(NamedTuple):
    pool: str
    shape: str
    nodes: int
    usable: Resources
    chosen: bool
    """Of a pool's alternatives, the one that buys the least. The written files use it."""


class SlicePool(NamedTuple):
    name: str
    model: GpuModel
    wanted: dict[str, int]
    layouts: Counter[Layout]


@dataclass(frozen=True)
class Plan:
    workload: Workload

    @property
    def people(self) -> int:
        return len(self.workload.teams) * (self.workload.people_per_team or 0)

    @cached_property
    def servers(self) -> dict[str, tuple[int, Sized]]:
        """How many of each kind run at once. Part of a person takes a whole workspace."""
        load = self.workload
        servers: dict[str, tuple[int, Sized]] = {}
        if load.workspaces:
            servers["workspaces"] = math.ceil(self.people * load.workspaces.active), load.workspaces
        if load.services:
            servers["services"] = len(load.teams) * load.services.per_team, load.services
        return servers

    @property
    def cpu(self) -> Fraction:
        return Fraction(sum(count * each.cpu for count, each in self.servers.values()))

    @property
    def cpu_reserved(self) -> Fraction:
        return self.cpu / self.workload.oversubscribe.cpu

    @property
    def memory(self) -> int:
        return sum(count * each.memory for count, each in self.servers.values())

    @property
    def gpus(self) -> int:
        return self.workload.training.gpus if self.workload.training else 0

    @property
    def gpu_hours_per_team(self) -> Fraction:
        return Fraction(self.gpus * HOURS_A_WEEK, len(self.workload.teams) or 1)

    @property
    def gpu_hours_per_job(self) -> Fraction | None:
        jobs = self.workload.training.jobs_per_team_per_week if self.workload.training else None
        return self.gpu_hours_per_team / jobs if jobs else None

    @cached_property
    def slice_pools(self) -> list[SlicePool]:
        return [
            SlicePool(model.name.lower(), model, wanted, fewest_cards(model, wanted))
            for model, wanted in self.workload.wanted_slices.items()
        ]

    @cached_property
    def node_counts(self) -> list[NodeCount]:
        """For each pool, every shape that could make it up."""
        load = self.workload
        counts = self._alternatives("cpu", self._cpu_nodes())
        if load.training:
            counts += self._gpu_nodes("training", load.training.model, self.gpus)
        for pool in self.slice_pools:
            counts += self._gpu_nodes(pool.name, pool.model.name, pool.layouts.total())
        return counts

    @property
    def without_a_shape(self) -> dict[str, str]:
        """The pools that none of the given shapes can make up, each with the shape it needs."""
        load = self.workload
        needs = {"cpu": "no gpus"} if self.cpu else {}
        if load.training and self.gpus:
            needs["training"] = f"model: {load.training.model}" if load.training.model else "gpus"
        needs |= {pool.name: f"model: {pool.model.name}" for pool in self.slice_pools}
        return {pool: need for pool, need in needs.items() if load.nodes and not self.chosen(pool)}

    def chosen(self, pool: str) -> tuple[NodeCount, NodeShape] | None:
        found = [count for count in self.node_counts if count.pool == pool and count.chosen]
        return (found[0], self.workload.nodes[found[0].shape]) if found else None

    def mig_configs(self, pool: SlicePool) -> list[NodeConfig]:
        """Without a shape, each card counts as a node."""
        chosen = self.chosen(pool.name)
        return node_configs(pool.name, pool.layouts, chosen[1].gpus if chosen else 1)

    def too_small(self, shape: NodeShape) -> list[str]:
        """The kinds of server that it cannot host. An oversubscribed one still needs its cores."""
        load = self.workload
        return [
            kind
            for kind, (count, each) in self.servers.items()
            if count
            and not (load.usable(shape).holds(load.reserved(each)) and each.cpu <= shape.cpu)
        ]

    def _cpu_nodes(self) -> dict[str, int]:
        load = self.workload
        pods = [Pods(count, load.reserved(each)) for count, each in self.servers.values() if count]
        first, second, *_ = [*pods, _NO_PODS, _NO_PODS]
        return {
            name: fewest_nodes(load.usable(shape), shape.most_pods, first, second)
            for name, shape in load.nodes.items()
            if not shape.gpus and not self.too_small(shape)
        }

    def _gpu_nodes(self, pool: str, model: str | None, cards: int) -> list[NodeCount]:
        shapes = self.workload.gpu_shapes(model)
        return self._alternatives(pool, {n: math.ceil(cards / s.gpus) for n, s in shapes.items()})

    def _alternatives(self, pool: str, counts: dict[str, int]) -> list[NodeCount]:
        load = self.workload

        def bought(name: str) -> tuple[int | Fraction, ...]:
            shape = load.nodes[name]
            return tuple(counts[name] * each for each in (shape.gpus, shape.cpu, shape.memory))

        least = min(counts, key=bought, default=None)
        return [
            NodeCount(pool, name, nodes, load.usable(load.nodes[name]), name == least)
            for name, nodes in counts.items()
            if nodes
        ]


def read_plan(content: bytes) -> tuple[Plan | None, list[Finding]]:
    """The plan for a workload file, or else None and all of the file's errors."""
    workload, findings = read_section(Workload, content)
    if workload is None:
        return None, findings
    problems = [*_missing(workload), *_unknown_slices(workload), *_misfits(Plan(workload))]
    return (None, locate(problems, YamlText(content))) if problems else (Plan(workload), [])


def _missing(load: Workload) -> Iterator[Problem]:
    for_teams = load.workspaces or load.services or load.training
    if not (for_teams or load.wanted_slices):
        yield (), "there is nothing to size: give workspaces, services, training or slices"
    if for_teams and not load.teams:
        yield ("teams",), "is required, as a number or a list of names"
    if load.workspaces and load.people_per_team is None:
        yield ("people_per_team",), "is required with workspaces"


def _unknown_slices(load: Workload) -> Iterator[Problem]:
    for typed, counts in load.slices.items():
        model = find_model(typed)
        for name in counts:
            if model and canonical_mig(name) not in model.profiles:
                sizes = ", ".join(model.profiles)
                yield ("slices", typed, name), f"{model.name} is planned in the sizes {sizes}"


def _misfits(plan: Plan) -> Iterator[Problem]:
    load = plan.workload
    for name, shape in load.nodes.items():
        if not all(load.usable(shape).part(Fraction(1, shape.gpus * 7 or 1))):
            yield ("nodes", name), "has next to nothing left after the overhead"
    plain = {name: shape for name, shape in load.nodes.items() if not shape.gpus}
    if plain and all(map(plan.too_small, plain.values())):
        for name, shape in plain.items():
            usable, kinds = load.usable(shape), " or ".join(plan.too_small(shape))
            if min(usable) > 0:
                yield ("nodes", name), f"has {usable} after the overhead: too little for {kinds}"
