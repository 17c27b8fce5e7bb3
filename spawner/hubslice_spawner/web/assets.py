"""Our templates and static files."""

import hashlib
from datetime import datetime
from functools import cache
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
    def get_cache_time(self, path: str, modified: datetime | None, mime_type: str) -> int:
        return self.CACHE_MAX_AGE if f"/static/{_version()}/" in self.request.path else 0


@cache
def _version() -> str:
    contents = (path.read_bytes() for path in sorted(STATIC.rglob("*")) if path.is_file())
    return hashlib.sha256(b"".join(contents)).hexdigest()[:12]


def static_url(hub_url: str, name: str) -> str:
    """Under the files' hash, so that browsers keep it, and what it imports, until one changes."""
    return f"{hub_url}hubslice/static/{_version()}/{name}"
