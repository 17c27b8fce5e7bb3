"""The console: pools, servers, people and the audit log."""

from ..paths import API
from . import api, pages

_ORDER = "servers/([0-9a-zA-Z-]{1,64})/(warn|stop)"

ROUTES: list[tuple[str, type]] = [
    (f"{API}/pools", api.PoolsHandler),
    (f"{API}/servers", api.ServersHandler),
    (f"{API}/{_ORDER}", api.OrderHandler),
    (f"{API}/people", api.PeopleHandler),
    (f"{API}/teams", api.TeamsHandler),
    ("/hubslice/pools", pages.PoolsPage),
    ("/hubslice/servers", pages.ServersPage),
    (f"/hubslice/{_ORDER}", pages.OrderPage),
    ("/hubslice/people", pages.PeoplePage),
    ("/hubslice/teams", pages.TeamsPage),
    ("/hubslice/audit", pages.AuditPage),
]
