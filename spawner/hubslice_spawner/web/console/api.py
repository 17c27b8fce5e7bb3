"""The console's routes in the REST API. Each answers with what its page shows."""

from ..access import require_admin
from ..answers.console import People, Pools, Servers, Teams
from ..forms import parse
from ..json_handler import JsonHandler
from ..operation import ADMINS, DECIDERS, operation
from .orders import Order, carry_out
from .people import PeopleQuery, list_people, list_teams
from .pools import PoolsQuery, list_pools
from .servers import ServersQuery, list_servers
from .viewer import Viewer


class PoolsHandler(JsonHandler):
    @operation("/pools", "listPools", "Pools and nodes, free or held", DECIDERS, query=PoolsQuery)
    async def get(self) -> Pools:
        return await list_pools(await Viewer.of(self), self.query(PoolsQuery))


class ServersHandler(JsonHandler):
    @operation(
        "/servers", "listServers", "What servers reserve and use", DECIDERS, query=ServersQuery
    )
    async def get(self) -> Servers:
        return await list_servers(await Viewer.of(self), self.query(ServersQuery))


class WarnHandler(JsonHandler):
    @operation(
        "/servers/{run}/warn",
        "warnOwner",
        "Warn a server's owner",
        ADMINS,
        status=204,
        body=Order,
        errors={409: "It is being stopped, or has no node."},
        notes="`message` must not be empty.",
    )
    async def post(self, run_id: str) -> None:
        require_admin(self)
        await carry_out(self, "warn", run_id, parse(Order, self.body()))


class StopHandler(JsonHandler):
    @operation(
        "/servers/{run}/stop",
        "stopServer",
        "Stop a server",
        ADMINS,
        status=202,
        body=Order,
        errors={409: "It is being stopped for another cause, or has no node."},
        notes="Answers the same once an admin has ordered it.",
    )
    async def post(self, run_id: str) -> None:
        require_admin(self)
        await carry_out(self, "stop", run_id, parse(Order, self.body()))


class PeopleHandler(JsonHandler):
    @operation("/people", "listPeople", "People against their limits", DECIDERS, query=PeopleQuery)
    async def get(self) -> People:
        return await list_people(await Viewer.of(self), self.query(PeopleQuery))


class TeamsHandler(JsonHandler):
    @operation("/teams", "listTeams", "Teams against their limits", DECIDERS, query=PeopleQuery)
    async def get(self) -> Teams:
        return await list_teams(await Viewer.of(self), self.query(PeopleQuery))
