"""GPU figures from a Prometheus that scrapes NVIDIA's DCGM exporter.

They stand in for what NVML cannot tell a pod, above all how busy its MIG slice is.
"""

import asyncio
import json
import logging
import math
import time
from collections import defaultdict
from typing import Any

import aiohttp

# The exporter collects every 30 s, so asking much more often would gain nothing.
FRESH_SECONDS = 15
TIMEOUT_SECONDS = 3

_CARD_BUSY = "DCGM_FI_DEV_GPU_UTIL"  # percent; absent or zero for slices
_ENGINE_BUSY = "DCGM_FI_PROF_GR_ENGINE_ACTIVE"  # from 0 to 1
_USED_MIB = "DCGM_FI_DEV_FB_USED"
_FREE_MIB = "DCGM_FI_DEV_FB_FREE"
# One query serves every pod, and so no pod's name ever enters PromQL.
_QUERY = f'{{__name__=~"{_CARD_BUSY}|{_ENGINE_BUSY}|{_USED_MIB}|{_FREE_MIB}"}}'
# Unless Prometheus honours the exporter's labels, `pod` is the exporter's own pod: so it is last.
_POD_LABELS = (
    ("exported_namespace", "exported_pod"),
    ("pod_namespace", "pod_name"),
    ("namespace", "pod"),
)
# DCGM marks a missing value with a number near the top of its integer type.
_MOST_MIB = 2**30

_Pod = tuple[str, str]
_Index = dict[_Pod, list[dict[str, Any]]]

log = logging.getLogger(__name__)


class Dcgm:
    """However many servers ask, Prometheus gets one query in `FRESH_SECONDS`."""

    def __init__(self, prometheus_url: str, headers: dict[str, str]) -> None:
        self._url = f"{prometheus_url.rstrip('/')}/api/v1/query"
        self._headers = headers
        self._query: asyncio.Task[_Index] | None = None
        self._asked_at = -math.inf
        self._failing = False

    async def gpus_of(self, namespace: str, pod: str) -> list[dict[str, Any]]:
        """The pod's devices, or none if Prometheus cannot say.

        Each is `{"card": the card's UUID, "instance": a slice's id or None, "utilization": percent,
        "memory": {"used", "limit"} in bytes}`. A figure that is not reported is None.
        """
        if self._query is None or time.monotonic() - self._asked_at >= FRESH_SECONDS:
            self._asked_at = time.monotonic()
            self._query = asyncio.create_task(self._ask())
        # One caller that leaves must not cancel the query for the others.
        return (await asyncio.shield(self._query)).get((namespace, pod), [])

    async def _ask(self) -> _Index:
        timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(headers=self._headers, timeout=timeout) as session,
                # The headers may hold a credential, which a redirect would hand on.
                session.get(self._url, params={"query": _QUERY}, allow_redirects=False) as response,
            ):
                if response.status != 200:
                    raise ValueError(f"HTTP status {response.status}")
                body = await response.read()
            index = await asyncio.to_thread(_index, body)
        except (aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError) as error:
            if not self._failing:
                log.warning("No GPU metrics from Prometheus: %s %s", type(error).__name__, error)
            self._failing = True
            return {}
        self._failing = False
        return index


def _index(body: bytes) -> _Index:
    devices: dict[tuple[_Pod, str, int | None], dict[str, float]] = defaultdict(dict)
    for series in json.loads(body)["data"]["result"]:
        labels = series["metric"]
        if (pod := _pod_of(labels)) and "UUID" in labels:
            instance = int(labels["GPU_I_ID"]) if labels.get("GPU_I_ID") else None
            devices[pod, labels["UUID"], instance][labels["__name__"]] = float(series["value"][1])
    index: _Index = {}
    for (pod, card, instance), values in devices.items():
        index.setdefault(pod, []).append(_entry(card, instance, values))
    return index


def _pod_of(labels: dict[str, str]) -> _Pod | None:
    for namespace, pod in _POD_LABELS:
        if labels.get(pod):
            return labels.get(namespace) or labels.get("namespace", ""), labels[pod]
    return None


def _entry(card: str, instance: int | None, values: dict[str, float]) -> dict[str, Any]:
    def figure(name: str, most: float, scale: float) -> int | None:
        value = values.get(name, math.nan)
        return round(value * scale) if 0 <= value <= most else None

    busy = figure(_CARD_BUSY, 100, 1) if instance is None else None
    used, free = (figure(name, _MOST_MIB, 2**20) for name in (_USED_MIB, _FREE_MIB))
    return {
        "card": card,
        "instance": instance,
        "utilization": figure(_ENGINE_BUSY, 1, 100) if busy is None else busy,
        "memory": {"used": used, "limit": None if used is None or free is None else used + free},
    }
