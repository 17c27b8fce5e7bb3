"""A person's pod for a template, and the rule behind each of their limits."""

import io
import time
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

import msgspec
from kubernetes_asyncio.client import ApiClient, Configuration
from ruamel.yaml import YAML

from hubslice_cli.planning.working import Row, table
from hubslice_config import Catalog
from hubslice_config.charges import Charge, price
from hubslice_config.findings import dotted
from hubslice_config.loading import Locate
from hubslice_config.periods import window
from hubslice_config.quotas import Allowance
from hubslice_spawner.cluster.effective_pod import ApiServerRules, effective_pod
from hubslice_spawner.cluster.objects import PodSpec
from hubslice_spawner.policy.people import Person
from hubslice_spawner.policy.quota import PERSONAL, exceeds, limits_of
from hubslice_spawner.policy.words import duration, show

from .pods import PodMaker

_WHY = {"users": "their own entry", "groups": "their most generous group", "default": "the default"}


class Explanation:
    """Reads as one YAML document: the pod, under comments."""

    def __init__(self, catalog: Catalog, locate: Locate, person: Person, name: str) -> None:
        self._catalog, self._locate, self._person, self._name = catalog, locate, person, name
        self._template, self._now = catalog.templates[name], int(time.time())

    async def text(self, settings: Mapping[str, Any], options: Mapping[str, str]) -> str:
        async with ApiClient(Configuration()) as api:
            maker = PodMaker(self._catalog, settings, api)
            pod = await maker.pod(self._name, self._person.name, **options)
        admitted = effective_pod(msgspec.convert(pod["spec"], PodSpec), ApiServerRules())
        selector = dict(admitted.demand.selector)
        charge = price(self._catalog, self._name, admitted.requests, selector).charge
        groups = ", ".join(self._person.groups) or "none (name them with --group)"
        lines = [
            f"{self._person.name} on {self._name}. Groups: {groups}",
            "",
            table([("Limit", "Allows", "This server", "Rule"), *self._limits(charge)]),
            "",
            table([("The server", "Rule"), *self._terms()]),
            "",
            "Other servers, past use, grants and the hub's hooks are not counted.",
            "The hub lowers a CPU or memory limit to the quota, and charges by the pod's node.",
        ]
        yaml, stream = YAML(), io.StringIO()
        yaml.dump(pod, stream)
        comments = (f"# {part}".rstrip() for line in lines for part in line.splitlines() or [""])
        return "\n".join([*comments, stream.getvalue()])

    def _rule(self, *path: str) -> str:
        (finding,) = self._locate([(path, "")])
        return f"{dotted(path)}, line {finding.line}"

    def _limits(self, charge: Charge) -> Iterator[Row]:
        catalog, (user, _, groups) = self._catalog, self._person
        # As JupyterHub's authenticators do by default, names are compared in lower case.
        entry = {name.lower(): name for name in catalog.quotas.users}.get(user, user)
        rules = catalog.quotas.rules_for(entry, groups, catalog.local_time(self._now).date())
        for resource, (allowance, keys) in rules.items():
            rule = "no entry names it"
            if keys:
                rule = f"{self._rule('quotas', *keys, *resource.split('.', 1))}: {_WHY[keys[0]]}"
            yield resource, *self._amounts(resource, allowance, charge), rule
        teams = {n: t for n, t in catalog.teams.items() if self._person.is_in(t.group or n)}
        for name, team in teams.items():
            why = "shared by the team" + (", if it is the one to pay" if len(teams) > 1 else "")
            for resource, allowance in team.limits.items():
                rule = f"{self._rule('teams', name, *resource.split('.', 1))}: {why}"
                yield f"{resource} of {name}", *self._amounts(resource, allowance, charge), rule

    def _amounts(self, resource: str, allowance: Allowance, charge: Charge) -> Row:
        catalog, now, nothing = self._catalog, self._now, Fraction(0)
        per = allowance.per
        spent = {resource: (window(per, now, catalog.time_zone), nothing)} if per else {}
        (limit,) = limits_of(PERSONAL, {resource: allowance}, {}, spent, [], catalog.currency, now)
        allows = "unlimited" if limit.limit is None else show(limit, limit.limit)
        amount = charge.get(resource, nothing)
        is_cost = resource == "cost"
        takes = f"{float(amount):.2f} {catalog.currency or ''}" if is_cost else show(limit, amount)
        if limit.budget:
            allows += f" a {limit.budget.per}"
        takes += " an hour" if resource.endswith(("_hours", "cost")) else ""
        return allows, f"{takes}: OVER" if exceeds(charge, limit) else takes

    def _terms(self) -> Iterator[Row]:
        catalog, template = self._catalog, self._template
        pool, hours = catalog.pool_of(template), template.max_hours or 0
        is_open = template.groups is None or self._person.is_in(*template.groups)
        terms = {
            "groups": "is open to them" if is_open else "is NOT open to them",
            "on_request": "needs an approved request",
            "pool": f"runs in the pool {template.pool}",
            "cpu": "gets its cores from",
            "memory": "gets its memory from",
            "gpu": "gets its GPU from",
            "kubespawner_override": "has raw settings, which win",
            "max_hours": f"stops after {duration(hours * 3600)}",
            "hours": "has opening hours",
            "idle": "stops when idle",
        }
        for key, term in terms.items():
            if getattr(template, key) not in (None, False, {}):
                yield term, self._rule("templates", self._name, key)
        if pool and pool.hours:
            yield "has its pool's opening hours", self._rule("pools", str(template.pool), "hours")
        if catalog.mode == "observe" and not self._person.is_in(*catalog.pilot_groups):
            yield "is never refused: limits are only observed", self._rule("mode")
