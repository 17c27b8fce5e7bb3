"""The widget that shows usage and quota in a notebook."""

from pathlib import Path

from anywidget import AnyWidget

STATIC = Path(__file__).with_name("static")


class ResourceWidget(AnyWidget):
    """Live CPU, memory and GPU use, with the quota and upgrade requests.

    The browser asks the Jupyter server for the figures. The kernel holds none of them and no
    credential, so the view stays live while a cell runs, and a saved notebook gives nothing away.
    """

    _esm = STATIC / "widget.js"
    _css = STATIC / "widget.css"

    def __repr__(self) -> str:
        return "ResourceWidget()"
