"""HubSlice in the user's server: live usage, quota and upgrade requests.

Every Jupyter server imports this module as it starts, so nothing heavy is imported here.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hubslice.in_kernel.reading import quota, usage
    from hubslice.in_kernel.values import Limit, Quota, Usage
    from hubslice.in_kernel.widget import ResourceWidget

__all__ = ["Limit", "Quota", "ResourceWidget", "Usage", "quota", "usage"]

_MODULES = {
    "Limit": "values",
    "Quota": "values",
    "ResourceWidget": "widget",
    "Usage": "values",
    "quota": "reading",
    "usage": "reading",
}
_MEASURING = {"psutil": "psutil", "pynvml": "nvidia-ml-py"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    drawing = {"anywidget": "anywidget"} if name == "ResourceWidget" else {}
    if complaint := _missing(**drawing, **_MEASURING, tornado="tornado"):
        raise ImportError(f"{name} {complaint}")
    return getattr(import_module(f"hubslice.in_kernel.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]


def _jupyter_server_extension_points() -> list[dict[str, object]]:
    if complaint := _missing(**_MEASURING):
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
