"""HubSlice in the user's server: live usage, quota and upgrade requests.

Every Jupyter server imports this module as it starts, so nothing heavy is imported here.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hubslice.hub.client import HubError
    from hubslice.in_kernel.reading import quota, usage
    from hubslice.in_kernel.upgrades import UpgradeRequest, request_upgrade, upgrade_requests
    from hubslice.in_kernel.values import Limit, Quota, Usage
    from hubslice.in_kernel.widget import ResourceWidget

__all__ = [
    "HubError",
    "Limit",
    "Quota",
    "ResourceWidget",
    "UpgradeRequest",
    "Usage",
    "quota",
    "request_upgrade",
    "upgrade_requests",
    "usage",
]

_MODULES = {
    "HubError": "hub.client",
    "Limit": "in_kernel.values",
    "Quota": "in_kernel.values",
    "ResourceWidget": "in_kernel.widget",
    "UpgradeRequest": "in_kernel.upgrades",
    "Usage": "in_kernel.values",
    "quota": "in_kernel.reading",
    "request_upgrade": "in_kernel.upgrades",
    "upgrade_requests": "in_kernel.upgrades",
    "usage": "in_kernel.reading",
}
_MEASURING = {"psutil": "psutil", "pynvml": "nvidia-ml-py"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    drawing = {"anywidget": "anywidget"} if name == "ResourceWidget" else {}
    if complaint := _missing(**drawing, **_MEASURING, tornado="tornado"):
        raise ImportError(f"{name} {complaint}")
    return getattr(import_module(f"hubslice.{_MODULES[name]}"), name)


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
