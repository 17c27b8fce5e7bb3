"""Which of its RBAC rules the hub's service account lacks, as the API server's authorizer says."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from hubslice_cli.local.rbac import CHART_RULES, CLUSTER_RIGHTS, NAMESPACE_RIGHTS
from hubslice_config import Catalog
from hubslice_spawner.cluster.watch import call
from hubslice_spawner.kinds.notebook.handover import has_shifts

_REVIEWS = "/apis/authorization.k8s.io/v1"
_WITHOUT = {
    "cluster-view": "the picker cannot tell what is free",
    "namespace-limits": "free counts ignore the namespace's quotas and limit ranges",
    "resize": "a running server cannot grow without a restart",
    "volumes": "a restart is not checked against the home volume's zone",
    "handover": "no node is kept open or handed to batch work",
}


class Account(NamedTuple):
    namespace: str
    name: str
    is_caller: bool
    """Anyone may ask about their own rights, but few about another's."""

    @property
    def user(self) -> str:
        return f"system:serviceaccount:{self.namespace}:{self.name}"


async def missing_rights(
    api: Any, account: Account, catalog: Catalog
) -> AsyncIterator[tuple[str, bool]]:
    """Each message, with whether the hub needs those rules to do what the catalog says."""
    hands_over = has_shifts(catalog)
    subject = f"the service account {account.namespace}/{account.name} lacks"
    if lacking := await _lacking(api, account, CHART_RULES, account.namespace):
        yield f"{subject} {lacking}, which the chart's own Role gives", True
    for namespace, rights in ((None, CLUSTER_RIGHTS), (account.namespace, NAMESPACE_RIGHTS)):
        for name, rules in rights.items():
            if name == "handover" and not hands_over:
                continue
            if lacking := await _lacking(api, account, rules, namespace):
                remedy = f"apply helm-values/rbac/{name}.yaml"
                needed = hands_over and name in ("handover", "cluster-view")
                yield f"{subject} {lacking}, so {_WITHOUT[name]}; {remedy}", needed


async def _lacking(
    api: Any, account: Account, rules: list[dict[str, Any]], namespace: str | None
) -> str:
    lacking = []
    for rule in rules:
        for resource in rule["resources"]:
            kind, _, part = resource.partition("/")
            what = {"group": rule["apiGroups"][0], "resource": kind, "subresource": part}
            asks = (what | {"verb": verb, "namespace": namespace} for verb in rule["verbs"])
            allowed = await asyncio.gather(*(_may(api, account, ask) for ask in asks))
            if verbs := [verb for verb, may in zip(rule["verbs"], allowed, strict=True) if not may]:
                lacking.append(f"[{', '.join(verbs)}] on {resource}")
    return ", ".join(lacking)


async def _may(api: Any, account: Account, attributes: dict[str, Any]) -> bool:
    spec: dict[str, Any] = {"resourceAttributes": attributes}
    if not account.is_caller:
        groups = ["system:serviceaccounts", f"system:serviceaccounts:{account.namespace}"]
        spec |= {"user": account.user, "groups": [*groups, "system:authenticated"]}
    path = f"{_REVIEWS}/{'self' if account.is_caller else ''}subjectaccessreviews"
    async with call(api, "POST", path, {}, {"spec": spec}) as response:
        return bool((await response.json())["status"]["allowed"])
