"""HubSlice in the user's server: live usage, quota and upgrade requests.

Every Jupyter server imports this module as it starts, so nothing heavy is imported here.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hubslice.widget import ResourceWidget

__all__ = ["ResourceWidget"]


def __getattr__(name: str) -> "type[ResourceWidget]":
    if name != "ResourceWidget":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if complaint := _missing(anywidget="anywidget"):
        raise ImportError(f"ResourceWidget {complaint}")
    from hubslice.widget import ResourceWidget

    return ResourceWidget


def _jupyter_server_extension_points() -> list[dict[str, object]]:
    if complaint := _missing(psutil="psutil", pynvml="nvidia-ml-py"):
        from traitlets.log import get_logger

        get_logger().warning("HubSlice's server extension is off: it %s", complaint)
        return []
    from hubslice.extension import HubSliceExtension

    return [{"module": "hubslice.extension", "app": HubSliceExtension}]


def _missing(**package_by_module: str) -> str | None:
    """Say which of these packages are absent, if any: the wheel can be installed without them."""
    absent = [package for module, package in package_by_module.items() if not find_spec(module)]
    if not absent:
        return None
    return f"needs {' and '.join(absent)}. Install hubslice with its `notebook` extra."
