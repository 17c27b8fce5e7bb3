"""A server that has not started yet, as far as is needed to keep a place for it."""

from functools import lru_cache
from typing import Any

import msgspec

from .amounts import is_extended
from .effective_pod import EffectivePod
from .objects import PodSpec

PLACEHOLDER_LABEL = "hubslice/placeholder"
PLACEHOLDER_PREFIX = "hubslice-seat-"
_NOBODY = 65534


class PodEstimate(msgspec.Struct, frozen=True, omit_defaults=True):
    spec: PodSpec
    namespace: str = ""
    image: str = ""
    pull_secrets: tuple[str, ...] = ()
    scheduler: str = ""

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    def placeholder(self, name: str, owner: str, pod: EffectivePod, seconds: int) -> dict[str, Any]:
        """A pod that takes the same room and pulls the same image. It ends by itself."""
        requests = {r: f"{n}m" if r == "cpu" else str(n) for r, n in pod.demand.requests[:-1]}
        container = {
            "name": "placeholder",
            "image": self.image,
            "command": ["sleep", str(seconds)],
            "resources": {
                "requests": requests,
                "limits": {
                    r: n for r, n in requests.items() if is_extended(r) or r in ("cpu", "memory")
                },
            },
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
                "runAsNonRoot": True,
                "runAsUser": _NOBODY,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        }
        stated = msgspec.to_builtins(self.spec)  # with the fields' defaults, which ask for nothing
        spec = {key: stated[key] for key in ("nodeSelector", "tolerations", "priorityClassName")}
        if pod.demand.terms:
            spec["affinity"] = {"nodeAffinity": stated["affinity"]["nodeAffinity"]}
        return {
            "metadata": {
                "name": name,
                "labels": {PLACEHOLDER_LABEL: owner},
                # Or the autoscaler would take the node down again.
                "annotations": {
                    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
                    "karpenter.sh/do-not-disrupt": "true",
                },
            },
            "spec": spec
            | {
                "containers": [container],
                "imagePullSecrets": [{"name": secret} for secret in self.pull_secrets],
                "schedulerName": self.scheduler,
                "restartPolicy": "Never",
                "automountServiceAccountToken": False,
                "terminationGracePeriodSeconds": 0,
            },
        }


@lru_cache(maxsize=1024)
def read_estimate(text: str) -> PodEstimate:
    """The same text gives the same object, so that judgements of it are cached."""
    return msgspec.json.decode(text, type=PodEstimate)
