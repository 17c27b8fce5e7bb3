"""What the API server adds to a pod, and which pods it lets into the hub's namespace."""

import asyncio
import logging
from functools import lru_cache
from typing import Any, TypeVar

from ..signals import Changes
from . import objects
from .dry_run import dry_run_pod
from .effective_pod import ApiServerRules, effective_pod
from .watch import Kind, Watch

log = logging.getLogger(__name__)

T = TypeVar("T")

_DRY_RUN_SECONDS = 600


class ClusterRules:
    """Priority and runtime classes, LimitRanges and ResourceQuotas, as far as we may read them."""

    def __init__(self, namespace: str | None, changes: Changes) -> None:
        self.version = 0
        self.resource_quotas: dict[str, objects.ResourceQuota] = {}
        self.watches: dict[str, Watch[Any]] = {}
        self.effective_pod = lru_cache(maxsize=2048)(lambda spec: effective_pod(spec, self._rules))
        self._changes, self._rules = changes, ApiServerRules()
        self._known: dict[str, dict[str, Any]] = {}
        self._mirror(Kind("priorityclasses", "scheduling.k8s.io"), objects.PriorityClass)
        self._mirror(Kind("runtimeclasses", "node.k8s.io"), objects.RuntimeClass)
        if namespace:
            self._mirror(Kind("limitranges", namespace=namespace), objects.LimitRange)
            self._mirror(Kind("resourcequotas", namespace=namespace), objects.ResourceQuota)

    async def follow_plugins(self, api: Any, namespace: str) -> None:
        """Learn now and then what the API server's plugins add to every pod."""
        while True:
            pause = _DRY_RUN_SECONDS
            try:
                found = await dry_run_pod(api, namespace)
            except Exception as error:
                log.debug("HubSlice's dry run of a pod failed: %s", error)
                pause //= 10
            else:
                self._rules.every_pod_gets, self._rules.tolerates_own_resources = found
                self._refresh()
            await asyncio.sleep(pause)

    def _mirror(self, kind: Kind, model: type[T]) -> None:
        known = self._known[kind.resource] = {}

        def on_object(key: str, value: T | None) -> None:
            if value is None:
                known.pop(key, None)
            else:
                known[key] = value
            if model is objects.ResourceQuota:  # changes with every pod, and alters none
                self.version += 1
                self._changes.notify()
            else:
                self._refresh()

        self.watches[kind.resource] = Watch(kind, model, on_object, self._refresh)

    def _refresh(self) -> None:
        live = {name: self._known[name] for name, watch in self.watches.items() if watch.live}
        self._rules.limit_ranges = live.get("limitranges")
        self._rules.priority_classes = live.get("priorityclasses")
        self._rules.runtime_classes = live.get("runtimeclasses")
        self.resource_quotas = live.get("resourcequotas", {})
        self.effective_pod.cache_clear()
        self.version += 1
        self._changes.notify_workloads()
