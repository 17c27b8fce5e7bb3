"""Holds a catalog against a cluster. It only reads, but for the dry run of a pod."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from hubslice_config import Catalog, Template
from hubslice_config.findings import KeyPath, Problem
from hubslice_config.quantities import format_number
from hubslice_spawner.cluster import objects
from hubslice_spawner.cluster.dry_run import dry_run_pod
from hubslice_spawner.cluster.effective_pod import ApiServerRules, effective_pod
from hubslice_spawner.cluster.resource_quotas import namespace_availability
from hubslice_spawner.cluster.watch import ApiRefused, Kind
from hubslice_spawner.policy.availability import Shortage

from .access import Target, by_name, connected, find_account
from .fit import EmptyCluster, clause
from .gpu_labels import label_warnings
from .pods import NoPod, PodMaker
from .rights import Account, missing_rights


async def check_cluster(
    catalog: Catalog, settings: Mapping[str, Any], target: Target
) -> tuple[list[Problem], list[Problem]]:
    """Errors and warnings. `settings` are the hub's own for KubeSpawner."""
    async with connected(target.kubeconfig, target.context) as api:
        survey = _Survey(catalog, api)
        await survey.run(target, PodMaker(catalog, settings, api))
    return survey.errors, survey.warnings


class _Survey:
    def __init__(self, catalog: Catalog, api: Any) -> None:
        self.errors: list[Problem] = []
        self.warnings: list[Problem] = []
        self._catalog, self._api = catalog, api
        self._rules = ApiServerRules()
        self._quotas: Mapping[str, objects.ResourceQuota] = {}

    async def run(self, target: Target, maker: PodMaker) -> None:
        nodes = await by_name(self._api, Kind("nodes"), objects.Node)
        if account := await find_account(self._api, target):
            await self._check_account(account)
        else:
            self._not_checked("the hub's rights and its namespace's limits", "give --namespace")
        if nodes is None:
            self.errors.append(((), "you may not list nodes, so no pool or template was checked"))
            return
        await self._read_classes()
        cluster = EmptyCluster(nodes)
        empty_pools = set(self._check_pools(cluster))
        self.warnings += label_warnings(self._catalog, nodes)
        for name, template in self._catalog.templates.items():
            judge = None if template.pool in empty_pools else cluster
            await self._check_template(name, template, maker, judge)

    def _not_checked(self, what: str, why: str) -> None:
        self.warnings.append(((), f"{what} were not checked: {why}"))

    async def _check_account(self, account: Account) -> None:
        api, namespace = self._api, account.namespace
        known = await by_name(api, Kind("serviceaccounts", namespace=namespace), objects.Object)
        if known is not None and account.name not in known:
            problem = f"the namespace {namespace!r} has no service account {account.name!r}"
            self.errors.append(((), f"{problem}; give --namespace and --service-account"))
            return
        try:
            async for message, needed in missing_rights(api, account, self._catalog):
                (self.errors if needed else self.warnings).append(((), message))
        except ApiRefused:
            self._not_checked("the hub's rights", "you may not create subjectaccessreviews")

        ranges, quotas = (Kind(each, "", namespace) for each in ("limitranges", "resourcequotas"))
        self._rules.limit_ranges = await by_name(api, ranges, objects.LimitRange)
        self._quotas = await by_name(api, quotas, objects.ResourceQuota) or {}
        try:
            added = await dry_run_pod(api, namespace)
        except ApiRefused as error:
            self._not_checked(
                "taints that are named after a resource",
                f"the dry run of a pod, which shows what the cluster adds, got HTTP {error.status}",
            )
        else:
            self._rules.every_pod_gets, self._rules.tolerates_own_resources = added

    async def _read_classes(self) -> None:
        priorities = Kind("priorityclasses", "scheduling.k8s.io")
        runtimes = Kind("runtimeclasses", "node.k8s.io")
        self._rules.priority_classes = await by_name(self._api, priorities, objects.PriorityClass)
        self._rules.runtime_classes = await by_name(self._api, runtimes, objects.RuntimeClass)

    def _check_pools(self, cluster: EmptyCluster) -> Iterator[str]:
        """Yields those without nodes."""
        for name, pool in self._catalog.pools.items():
            if problem := cluster.unmatched(pool.labels):
                path = ("pools", name, "labels")
                if pool.autoscale:
                    note = "its templates were not held against nodes, as it may be scaled to zero"
                    self.warnings.append((path, f"{note}: {problem}"))
                else:
                    self.errors.append((path, problem))
                yield name

    async def _check_template(
        self, name: str, template: Template, maker: PodMaker, cluster: EmptyCluster | None
    ) -> None:
        path = ("templates", name)
        try:
            problems = list(self._obstacles(path, template, await maker.pod(name), cluster))
            self.errors += problems
            if not problems and (largest := _largest_choice(template)):
                pod = await maker.pod(name, **largest)
                for at, problem in self._obstacles(path, template, pod, cluster):
                    self.warnings.append((at, f"at the top of its range, {problem}"))
        except (NoPod, ValueError) as error:
            self.errors.append((path, str(error)))

    def _obstacles(
        self, path: KeyPath, template: Template, pod: dict[str, Any], cluster: EmptyCluster | None
    ) -> Iterator[Problem]:
        admitted = effective_pod(msgspec.convert(pod["spec"], objects.PodSpec), self._rules)
        if admitted.forbidden:
            yield path, clause(admitted.forbidden)
        share = namespace_availability(admitted, self._quotas.values(), ())
        if share and share.shortage is Shortage.NAMESPACE_FORBIDS:
            yield path, clause(share.cause)
        for resource, problem in cluster.obstacles(admitted.demand) if cluster else ():
            yield (*path, *_key_for(resource, template)), problem


def _largest_choice(template: Template) -> dict[str, str]:
    cpu, memory = template.cpu, template.memory
    choice = {"cpu": format_number(cpu.max, 3)} if cpu and cpu.max else {}
    return choice | ({"memory": f"{memory.max}b"} if memory and memory.max else {})


def _key_for(resource: str, template: Template) -> KeyPath:
    if resource in template.resources:
        return "resources", resource
    key = "gpu" if "/" in resource else resource
    return (key,) if key in template.model_fields_set else ()
