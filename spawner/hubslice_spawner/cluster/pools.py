"""Which of the catalog's pools a node is in, and what its GPU resources come to in cards."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from hubslice_config import Catalog, Pool, Template
from hubslice_config.catalog import TemplateGpu
from hubslice_config.gpu_requests import GpuRequest, gpu_request, gpus_in

from .amounts import is_extended
from .placement import NodeFacts

PRODUCT = "nvidia.com/gpu.product"


class NodePools:
    def __init__(self, catalog: Catalog) -> None:
        self._pools = sorted(catalog.pools.items(), key=lambda named: -len(named[1].labels))
        self.unit_of = lru_cache(maxsize=None)(lambda *key: _unit(catalog.pools, *key))
        """Given a pool's name, what a unit of its GPU resource is, where all its nodes agree."""

    def of(self, node: NodeFacts) -> "Membership":
        names = [name for name, pool in self._pools if pool.labels.items() <= node.labels.items()]
        product = node.labels.get(PRODUCT, "")
        return Membership(names, self.unit_of(names[0], product) if names else None)


class Membership(NamedTuple):
    pools: list[str]
    """The most specific first."""
    unit: GpuRequest | None

    def cards(self, amounts: Mapping[str, int]) -> float:
        """Of what the node offers, or of any part of that."""
        devices = filter(is_extended, amounts)
        return sum(amounts[resource] * _cards_in(resource, self.unit) for resource in devices)


def _unit(pools: Mapping[str, Pool], name: str, product: str = "") -> GpuRequest | None:
    """Under `mig: single`, only a node's label may tell the size of its slices."""
    pool, size = pools[name], re.search(r"-MIG-([^-]+)", product)
    by_label = pool.gpu and pool.gpu.mig == "single" and not pool.gpu.profile
    with suppress(ValueError):  # such as a pool without GPUs
        gpu = TemplateGpu(mig=size[1] if size and by_label else None)
        return gpu_request(Template(pool=name, gpu=gpu), pool)
    return None


@lru_cache(maxsize=1024)
def _cards_in(resource: str, unit: GpuRequest | None) -> float:
    return float(sum(gpu.cards for gpu in gpus_in({resource: 1}, unit)))
