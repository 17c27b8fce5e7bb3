"""Service accounts, and the rights that a hub has."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `hubslice check` reads the rules where httpx is not installed
    from hubslice_cli.local.kube_api import KubeApi, Object

READ = ["get", "list", "watch"]

# The hub's Role in the Zero to JupyterHub chart.
CHART_RULES: list[Object] = [
    {
        "apiGroups": [""],
        "resources": ["pods", "persistentvolumeclaims", "secrets", "services"],
        "verbs": [*READ, "create", "delete"],
    },
    {"apiGroups": [""], "resources": ["events"], "verbs": READ},
]

# The optional rights, as in helm-values/rbac/, which an installed wheel does not have.
_WATCH = ["list", "watch"]
NAMESPACE_RIGHTS: dict[str, list[Object]] = {
    "namespace-limits": [
        {"apiGroups": [""], "resources": ["limitranges", "resourcequotas"], "verbs": _WATCH}
    ],
    "resize": [{"apiGroups": [""], "resources": ["pods/resize"], "verbs": ["patch"]}],
}
CLUSTER_RIGHTS: dict[str, list[Object]] = {
    "cluster-view": [
        {"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": _WATCH},
        {"apiGroups": ["scheduling.k8s.io"], "resources": ["priorityclasses"], "verbs": _WATCH},
        {"apiGroups": ["node.k8s.io"], "resources": ["runtimeclasses"], "verbs": _WATCH},
    ],
    "volumes": [{"apiGroups": [""], "resources": ["persistentvolumes"], "verbs": ["get"]}],
    "handover": [
        {"apiGroups": [""], "resources": ["nodes"], "verbs": ["get", "patch"]},
        {"apiGroups": [""], "resources": ["pods/eviction"], "verbs": ["create"]},
    ],
}
EXTRA_RULES = list(chain(*NAMESPACE_RIGHTS.values()))
EXTRA_CLUSTER_RULES = list(chain(*CLUSTER_RIGHTS.values()))

_GROUP = "rbac.authorization.k8s.io"
_TOKEN_SECONDS = 365 * 24 * 3600


def create_account(api: KubeApi, account: str, namespace: str) -> str:
    """Return a token of the service account, which is created if need be."""
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}"
    api.apply(path, {"apiVersion": "v1", "kind": "ServiceAccount"})
    answer = api.post(f"{path}/token", {"spec": {"expirationSeconds": _TOKEN_SECONDS}})
    return str(answer["status"]["token"])


def grant(
    api: KubeApi, account: str, namespace: str, rules: Sequence[Object], *, cluster_wide: bool
) -> list[Object]:
    """Replace the account's rules at one of the two levels. Returns them as they were stored."""
    kind = "ClusterRole" if cluster_wide else "Role"
    scope = "" if cluster_wide else f"/namespaces/{namespace}"
    collection = f"/apis/{_GROUP}/v1{scope}/{kind.lower()}"
    name = f"{namespace}:{account}"
    role = api.apply(
        f"{collection}s/{name}", {"apiVersion": f"{_GROUP}/v1", "kind": kind, "rules": list(rules)}
    )
    api.apply(
        f"{collection}bindings/{name}",
        {
            "apiVersion": f"{_GROUP}/v1",
            "kind": f"{kind}Binding",
            "roleRef": {"apiGroup": _GROUP, "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
        },
    )
    return role.get("rules") or []


def holds(api: KubeApi, namespace: str, rules: Sequence[Object]) -> bool:
    """Whether the authorizer, which lags behind storage, gives the caller all of these rules."""
    review = api.post(
        "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", {"spec": {"namespace": namespace}}
    )
    held = review["status"]["resourceRules"] + review["status"]["nonResourceRules"]
    return all(rule in held for rule in rules)
