"""All of HubSlice that runs in the hub's process."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .configuration import configure
    from .spawner import HubSliceSpawner

__all__ = ["HubSliceSpawner", "configure"]

_MODULES = {"HubSliceSpawner": ".spawner", "configure": ".configuration"}


def __getattr__(name: str) -> object:
    """The command line uses parts of this package, and the whole hub takes seconds to import."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
