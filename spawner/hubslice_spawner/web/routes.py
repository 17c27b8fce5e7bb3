"""All of HubSlice's routes, under the hub's `/hub` prefix."""

from jupyterhub import apihandlers

from . import admin_api, api, pages, server_api
from .assets import STATIC, StaticHandler

_USER = r"/api/hubslice/users/([^/]+)"
_VERDICT = r"([0-9]{1,9})/(approve|deny)"

ROUTES = [
    (f"{_USER}/templates", api.TemplatesHandler),
    (f"{_USER}/quota", api.QuotaHandler),
    (f"{_USER}/picker", api.PickerHandler),
    (f"{_USER}/requests", api.UserRequestsHandler),
    (f"{_USER}/status", server_api.StatusHandler),
    (f"{_USER}/extend", server_api.ExtendHandler),
    (f"{_USER}/gpu-metrics", server_api.GpuMetricsHandler),
    (r"/api/hubslice/requests", admin_api.PendingRequestsHandler),
    (f"/api/hubslice/requests/{_VERDICT}", admin_api.VerdictHandler),
    (r"/api/hubslice/ledger", admin_api.LedgerHandler),
    (r"/api/hubslice/interventions", admin_api.InterventionsHandler),
    (r"/hubslice/requests", pages.RequestsPage),
    (f"/hubslice/requests/{_VERDICT}", pages.VerdictForm),
    (r"/hubslice/start/([^/]+)", pages.TemplateLink),
    (r"/hubslice/static/(.+)", StaticHandler, {"path": str(STATIC)}),
]


def add_routes() -> None:
    # `extra_handlers` is deprecated, and a later line of the config could replace it.
    apihandlers.default_handlers += [r for r in ROUTES if r not in apihandlers.default_handlers]
