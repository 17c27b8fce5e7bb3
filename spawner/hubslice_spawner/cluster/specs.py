"""Judgements of a pod are cached by its spec's identity, so equal specs must be one object."""

from functools import lru_cache
from typing import Any

import msgspec

from .objects import PodSpec


def shared_spec(plain: dict[str, Any]) -> PodSpec:
    """The same object for all pods that differ in nothing that bears on their size or place."""
    return _decode(msgspec.json.encode(msgspec.convert(plain, PodSpec)))


@lru_cache(maxsize=1024)
def _decode(encoded: bytes) -> PodSpec:
    return msgspec.json.decode(encoded, type=PodSpec)
