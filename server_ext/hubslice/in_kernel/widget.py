"""The widget that shows usage and quota in a notebook."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakSet

from anywidget import AnyWidget
from IPython.core.getipython import get_ipython
from traitlets import HasTraits, TraitType

from hubslice.in_kernel import reading

T = TypeVar("T")
STATIC = Path(__file__).parents[1] / "static"
MIME_TYPE = "application/vnd.hubslice.resources+json"
# A slow hub must not hold up the next cell.
AFTER_CELL_PATIENCE = 0.05


class Reading(TraitType[T, T]):
    """A read-only trait that is taken anew whenever it is read."""

    def __init__(self, read: Callable[[], T]) -> None:
        super().__init__(read_only=True)
        self._read = read

    def get(self, obj: HasTraits, cls: type[Any] | None = None) -> T:
        value = self._read()
        self.set(obj, value)
        return value


class ResourceWidget(AnyWidget):
    """Live CPU, memory and GPU use, with the quota and upgrade requests.

    The browser asks the Jupyter server for the figures, so the view stays live while a cell runs.
    The traits `usage` and `quota` are for Python alone. They refresh when read and after each
    cell, never on a timer, and they are neither sent to the browser nor saved with the notebook.
    """

    _esm = STATIC / "widget.js"
    _css = STATIC / "widget.css"

    usage = Reading(reading.usage)
    quota = Reading(reading.quota)

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        _open_widgets.add(self)
        if shell := get_ipython():
            shell.events.register("post_run_cell", _refresh_after_cell)

    def close(self) -> None:
        _open_widgets.discard(self)
        super().close()

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The Lab extension draws our own type, which needs no kernel and so outlives this one."""
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        return data | {MIME_TYPE: {}}, metadata

    def __repr__(self) -> str:
        return "ResourceWidget()"


_open_widgets: WeakSet[ResourceWidget] = WeakSet()


def _refresh_after_cell(_result: object) -> None:
    if not _open_widgets:
        return
    usage, quota = reading.usage(patience=0), reading.quota(AFTER_CELL_PATIENCE)
    for widget in list(_open_widgets):
        widget.set_trait("usage", usage)
        widget.set_trait("quota", quota)
