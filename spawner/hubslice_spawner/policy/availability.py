"""What the cluster has to say about one kind of pod."""

from enum import Enum, auto
from typing import NamedTuple


class Shortage(Enum):
    BUSY = auto()
    """Suitable nodes exist, and are taken or out of service."""
    TOO_SMALL = auto()
    NO_NODES = auto()
    """No node is of the right kind."""
    NAMESPACE_FULL = auto()
    NAMESPACE_FORBIDS = auto()
    """The API server would refuse the pod even on an empty cluster."""


class Availability(NamedTuple):
    free: int | None
    """None where the cluster cannot be seen, or the pod cannot be judged."""
    shortage: Shortage | None = None
    cause: str = ""
    """A sentence for users on why none is free, or why we cannot tell."""
