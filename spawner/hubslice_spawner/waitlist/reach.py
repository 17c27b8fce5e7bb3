"""The nodes that can mount the volumes of someone in line."""

import dataclasses
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from ..cluster.effective_pod import EffectivePod
from ..cluster.objects import NodeTerm
from ..cluster.placement import all_of
from ..cluster.storage import Storage


def reach_of(storage: Storage) -> str:
    return msgspec.json.encode(storage.terms).decode() if storage.terms else ""


@lru_cache(maxsize=256)
def read_reach(reach: str) -> tuple[tuple[NodeTerm, ...], ...]:
    return msgspec.json.decode(reach or "[]", type=tuple[tuple[NodeTerm, ...], ...])


def tied(pod: EffectivePod, reach: str) -> EffectivePod:
    if not reach:
        return pod
    terms = all_of(pod.demand.terms, *read_reach(reach))
    return dataclasses.replace(pod, demand=replace(pod.demand, terms=terms))
