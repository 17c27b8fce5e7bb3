"""Our templates and static files."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from tornado import web

_HERE = Path(__file__).parent
STATIC = _HERE / "static"
HUB_TEMPLATES = _HERE / "hub_templates"
LOADER = FileSystemLoader(_HERE / "templates")

templates = Environment(
    loader=FileSystemLoader([_HERE / "templates", HUB_TEMPLATES]),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)


class StaticHandler(web.StaticFileHandler):
    def set_extra_headers(self, path: str) -> None:
        if "v" not in self.request.arguments:  # a module that another imports, without its hash
            self.set_header("Cache-Control", "no-cache")


def static_url(hub_url: str, name: str) -> str:
    """Carries the file's hash, so that browsers keep it until it changes."""
    settings = {"static_path": str(STATIC), "static_url_prefix": f"{hub_url}hubslice/static/"}
    return StaticHandler.make_static_url(settings, name)
