"""All of HubSlice's routes, under the hub's `/hub` prefix."""

from jupyterhub import apihandlers
from traitlets.config import Config

from . import api, pages
from .assets import HUB_TEMPLATES, STATIC, StaticHandler

_USER = r"/api/hubslice/users/([^/]+)"
_VERDICT = r"([0-9]{1,9})/(approve|deny)"

ROUTES = [
    (f"{_USER}/templates", api.TemplatesHandler),
    (f"{_USER}/quota", api.QuotaHandler),
    (f"{_USER}/picker", api.PickerHandler),
    (f"{_USER}/requests", api.UserRequestsHandler),
    (r"/api/hubslice/requests", api.PendingRequestsHandler),
    (f"/api/hubslice/requests/{_VERDICT}", api.VerdictHandler),
    (r"/hubslice/requests", pages.RequestsPage),
    (f"/hubslice/requests/{_VERDICT}", pages.VerdictForm),
    (r"/hubslice/start/([^/]+)", pages.TemplateLink),
    (r"/hubslice/static/(.+)", StaticHandler, {"path": str(STATIC)}),
]


def add_routes(c: Config) -> None:
    # `extra_handlers` is deprecated, and a later line of the config could replace it.
    apihandlers.default_handlers += [r for r in ROUTES if r not in apihandlers.default_handlers]
    # After a hub's own versions of these pages, and before JupyterHub's, which end the default.
    paths = c.JupyterHub.template_paths
    paths.insert(len(paths) if isinstance(paths, list) else -1, str(HUB_TEMPLATES))
