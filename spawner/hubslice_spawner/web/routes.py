"""All of HubSlice's routes, under the hub's `/hub` prefix."""

from jupyterhub import apihandlers

from . import admin_api, api, decider_pages, server_api, upgrade_api, user_pages
from .assets import STATIC, StaticHandler

_API = "/api/hubslice"
_USER = f"{_API}/users/([^/]+)"
_ID = "([0-9]{1,9})"

ROUTES = [
    (f"{_USER}/templates", api.TemplatesHandler),
    (f"{_USER}/quota", api.QuotaHandler),
    (f"{_USER}/picker", api.PickerHandler),
    (f"{_USER}/status", server_api.StatusHandler),
    (f"{_USER}/extend", server_api.ExtendHandler),
    (f"{_USER}/gpu-metrics", server_api.GpuMetricsHandler),
    (f"{_USER}/requests", upgrade_api.OwnRequestsHandler),
    (f"{_USER}/requests/preview", upgrade_api.PreviewHandler),
    (f"{_USER}/requests/{_ID}/withdraw", upgrade_api.WithdrawHandler),
    (f"{_USER}/requests/{_ID}/restart", upgrade_api.RestartHandler),
    (f"{_API}/requests", upgrade_api.InboxHandler),
    (f"{_API}/requests/{_ID}/(approve|deny)", upgrade_api.VerdictHandler),
    (f"{_API}/grants", upgrade_api.GrantsHandler),
    (f"{_API}/grants/{_ID}/revoke", upgrade_api.RevokeHandler),
    (f"{_API}/ledger", admin_api.LedgerHandler),
    (f"{_API}/(interventions|audit)", admin_api.LogHandler),
    ("/hubslice/upgrade", user_pages.UpgradePage),
    (f"/hubslice/requests/{_ID}/withdraw", user_pages.WithdrawForm),
    (f"/hubslice/requests/{_ID}/restart", user_pages.RestartPage),
    ("/hubslice/start/([^/]+)", user_pages.TemplateLink),
    ("/hubslice/requests", decider_pages.InboxPage),
    (f"/hubslice/requests/{_ID}/(approve|deny)", decider_pages.VerdictForm),
    ("/hubslice/grants", decider_pages.GrantsPage),
    (f"/hubslice/grants/{_ID}/revoke", decider_pages.RevokeForm),
    ("/hubslice/static/(.+)", StaticHandler, {"path": str(STATIC)}),
]


def add_routes() -> None:
    # `extra_handlers` is deprecated, and a later line of the config could replace it.
    apihandlers.default_handlers += [r for r in ROUTES if r not in apihandlers.default_handlers]
