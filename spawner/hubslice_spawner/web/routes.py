"""All of HubSlice's routes, under the hub's `/hub` prefix."""

from jupyterhub import apihandlers

from ..hub.throttle import add_throttle
from . import (
    admin_api,
    api,
    console,
    decider_pages,
    editor,
    idle,
    openapi,
    reports,
    schedule,
    server_api,
    upgrade_api,
    user_pages,
)
from .assets import STATIC, StaticHandler
from .paths import API, ID, USER

ROUTES = [
    (f"{USER}/templates", api.TemplatesHandler),
    (f"{USER}/quota", api.QuotaHandler),
    (f"{USER}/picker", api.PickerHandler),
    (f"{USER}/status", server_api.StatusHandler),
    (f"{USER}/extend", server_api.ExtendHandler),
    (f"{USER}/gpu-metrics", server_api.GpuMetricsHandler),
    (f"{USER}/upgrade-choices", upgrade_api.ChoicesHandler),
    (f"{USER}/requests", upgrade_api.OwnRequestsHandler),
    (f"{USER}/requests/preview", upgrade_api.PreviewHandler),
    (f"{USER}/requests/{ID}/withdraw", upgrade_api.WithdrawHandler),
    (f"{USER}/requests/{ID}/restart", upgrade_api.RestartHandler),
    (f"{API}/requests", upgrade_api.InboxHandler),
    (f"{API}/requests/{ID}/(approve|deny)", upgrade_api.VerdictHandler),
    (f"{API}/grants", upgrade_api.GrantsHandler),
    (f"{API}/grants/{ID}/revoke", upgrade_api.RevokeHandler),
    (f"{API}/ledger", admin_api.LedgerHandler),
    (f"{API}/(interventions|audit)", admin_api.LogHandler),
    ("/hubslice/upgrade", user_pages.UpgradePage),
    (f"/hubslice/requests/{ID}/withdraw", user_pages.WithdrawForm),
    (f"/hubslice/requests/{ID}/restart", user_pages.RestartPage),
    ("/hubslice/start/([^/]+)", user_pages.TemplateLink),
    ("/hubslice/requests", decider_pages.InboxPage),
    (f"/hubslice/requests/{ID}/(approve|deny)", decider_pages.VerdictForm),
    ("/hubslice/grants", decider_pages.GrantsPage),
    (f"/hubslice/grants/{ID}/revoke", decider_pages.RevokeForm),
    *console.ROUTES,
    *reports.ROUTES,
    *editor.ROUTES,
    *idle.ROUTES,
    *schedule.ROUTES,
    *openapi.ROUTES,
    ("/hubslice/static/(.+)", StaticHandler, {"path": str(STATIC)}),
]


def add_routes() -> None:
    # `extra_handlers` is deprecated, and a later line of the config could replace it.
    apihandlers.default_handlers += [r for r in ROUTES if r not in apihandlers.default_handlers]
    add_throttle()
