"""All of HubSlice that runs in the hub's process."""

from .configuration import configure
from .spawning.spawner import HubSliceSpawner

__all__ = ["HubSliceSpawner", "configure"]
