"""The console's routes in the REST API. Each answers with what its page shows."""

from ..access import require_admin
from ..forms import parse
from ..json_handler import JsonHandler
from . import orders
from .people import PeopleQuery, list_people, list_teams
from .pools import PoolsQuery, list_pools
from .servers import ServersQuery, list_servers
from .viewer import Viewer


class PoolsHandler(JsonHandler):
    async def get(self) -> None:
        self.answer(await list_pools(await Viewer.of(self), self.query(PoolsQuery)))


class ServersHandler(JsonHandler):
    async def get(self) -> None:
        self.answer(await list_servers(await Viewer.of(self), self.query(ServersQuery)))


class OrderHandler(JsonHandler):
    async def post(self, run_id: str, action: str) -> None:
        require_admin(self)
        await orders.carry_out(self, action, run_id, parse(orders.Order, self.body()))
        self.set_status(202 if action == "stop" else 204)


class PeopleHandler(JsonHandler):
    async def get(self) -> None:
        self.answer(await list_people(await Viewer.of(self), self.query(PeopleQuery)))


class TeamsHandler(JsonHandler):
    async def get(self) -> None:
        self.answer(await list_teams(await Viewer.of(self), self.query(PeopleQuery)))
