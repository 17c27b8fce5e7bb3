"""All of HubSlice's routes, under the hub's `/hub` prefix."""

import asyncio
import sys
from functools import cache

from tornado import web

from . import admin_api, api, decider_pages, endings, server_api, start_api, upgrade_api
from .assets import STATIC, StaticHandler
from .console import api as console_api
from .console import grants
from .console import pages as console
from .editor import api as editor_api
from .editor.page import EditorPage
from .extend_page import ExtendPage
from .idle import keeping
from .idle import reports as usage_reports
from .json_handler import JsonHandler
from .openapi import Description, describe
from .operation import ANYONE, operation, operations_in
from .paths import API, pattern_of
from .reports import handlers as reports
from .restart_page import RestartPage
from .schedule import bookings, waitlist
from .schedule import page as schedule
from .schedule.line_page import LinePage
from .template_link import TemplateLink
from .upgrade_page import OwnRequestForm, UpgradePage


class DescriptionHandler(JsonHandler):
    """Open to all, since it tells nothing of this hub but its prefix."""

    @operation("/openapi.json", "describe", "This description", ANYONE)
    async def get(self) -> Description:
        return await asyncio.to_thread(description, self.hub.base_url)


class NotFoundHandler(JsonHandler):
    """The hub's own answer has no message."""

    def check_xsrf_cookie(self) -> None:
        """Nothing is done here."""

    def get(self) -> None:
        raise web.HTTPError(404, "HubSlice has no such route, or nothing with that id.")

    post = put = patch = delete = get


# By their tag in the description. Each handler declares its own path.
_API_MODULES = {
    "servers": [api, start_api, server_api, endings, keeping, usage_reports],
    "upgrades": [upgrade_api, grants],
    "line": [waitlist, bookings],
    "console": [console_api, admin_api, reports],
    "catalog": [editor_api],
    "description": [sys.modules[__name__]],
}
_OPERATIONS = [
    (tag, handler, declared)
    for tag, modules in _API_MODULES.items()
    for handler, declared in operations_in(*modules)
]
_PAGES = {
    "/upgrade": UpgradePage,
    "/requests/{id}/(withdraw|dismiss)": OwnRequestForm,
    "/requests/{id}/restart": RestartPage,
    "/extend": ExtendPage,
    "/start/([^/]+)": TemplateLink,
    "/keep": keeping.KeepPage,
    "/line": LinePage,
    "/requests": decider_pages.InboxPage,
    "/requests/{id}/(approve|deny)": decider_pages.VerdictForm,
    "/grants": grants.GrantsPage,
    "/grants/{id}/revoke": grants.RevokeForm,
    "/pools": console.PoolsPage,
    "/servers": console.ServersPage,
    "/servers/{run}/(warn|stop)": console.OrderPage,
    "/people": console.PeoplePage,
    "/teams": console.TeamsPage,
    "/audit": console.AuditPage,
    "/reports": reports.ReportPage,
    "/schedule": schedule.SchedulePage,
    "/bookings/{id}/cancel": schedule.CancelForm,
    "/catalog": EditorPage,
}
ROUTES = [
    *{pattern_of(API + declared.path): handler for _, handler, declared in _OPERATIONS}.items(),
    (f"{API}/.*", NotFoundHandler),
    *((pattern_of(f"/hubslice{path}"), page) for path, page in _PAGES.items()),
    ("/hubslice/static/(?:[0-9a-f]{12}/)?(.+)", StaticHandler, {"path": str(STATIC)}),
]


@cache
def description(hub_url: str) -> Description:
    return describe(((tag, declared) for tag, _, declared in _OPERATIONS), hub_url)
