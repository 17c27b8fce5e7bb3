"""The console's pages."""

from typing import Any, Literal

from tornado import web

from hubslice_config.quantities import format_bytes, format_cards, format_cores, format_number

from ...pacing import in_turns
from ..access import require_admin
from ..actions import refusals_as_http
from ..forms import Fields, PageSize, parse
from ..page_handler import query_string
from . import orders
from .handler import ConsolePage
from .logs import LogQuery, read_audit, read_interventions
from .people import PeopleQuery, list_people, list_teams
from .pools import NO_POOL, PoolsQuery, list_pools
from .servers import ServersQuery, list_servers, row_of, server_model
from .viewer import Viewer

_TEAMS_ABOVE_PEOPLE = 3
_WORDS = {
    "cpu": format_cores,
    "memory": format_bytes,
    "gpus": format_cards,
    "number": format_number,
}


class _AuditQuery(LogQuery):
    log: Literal["audit", "interventions"] = "audit"
    limit: PageSize = 50


class _ListPage(ConsolePage):
    async def show_to(self, viewer: Viewer, page: str, query: Fields, **values: Any) -> None:
        await self.show(page, viewer=viewer, query=query, words=_WORDS, in_turns=in_turns, **values)


class PoolsPage(_ListPage):
    @web.authenticated
    async def get(self) -> None:
        viewer, query = await Viewer.of(self), self.query(PoolsQuery)
        found = await list_pools(viewer, query)
        await self.show_to(viewer, "pools", query, found=found, no_pool=NO_POOL)


class ServersPage(_ListPage):
    @web.authenticated
    async def get(self) -> None:
        viewer, query = await Viewer.of(self), self.query(ServersQuery)
        await self.show_to(viewer, "servers", query, found=await list_servers(viewer, query))


class OrderPage(_ListPage):
    """Asks for the admin's words, and is the confirmation. Its query is that of their list."""

    @web.authenticated
    async def get(self, run_id: str, action: str) -> None:
        if await self.admits_admin():
            await self._show(run_id, action)

    @web.authenticated
    async def post(self, run_id: str, action: str) -> None:
        require_admin(self)
        query = self.query(ServersQuery)
        try:
            await orders.carry_out(self, action, run_id, parse(orders.Order, self.form()))
        except web.HTTPError as error:
            await self._show(run_id, action, self.refusal(error))
        else:
            self.go_to(f"servers{query_string(query)}")

    async def _show(self, run_id: str, action: str, error: str = "") -> None:
        viewer, query = await Viewer.of(self), self.query(ServersQuery)
        parts = viewer.parts
        if not error and await parts.run_actions.is_stop_ordered(run_id):  # they came back here
            self.go_to(f"servers{query_string(query)}")
            return
        with refusals_as_http():
            run = parts.run_actions.find(run_id)
        server = await server_model(parts, row_of(parts, run))
        form = {"action": action, "error": error, "typed": self.form()}
        await self.show_to(viewer, "order", query, server=server, **form)


class PeoplePage(_ListPage):
    @web.authenticated
    async def get(self) -> None:
        viewer, query = await Viewer.of(self), self.query(PeopleQuery)
        found = await list_people(viewer, query)
        teams = await list_teams(viewer, PeopleQuery(team=query.team, limit=_TEAMS_ABOVE_PEOPLE))
        await self.show_to(viewer, "people", query, found=found, teams=teams)


class TeamsPage(_ListPage):
    @web.authenticated
    async def get(self) -> None:
        viewer, query = await Viewer.of(self), self.query(PeopleQuery)
        await self.show_to(viewer, "teams", query, found=await list_teams(viewer, query))


class AuditPage(_ListPage):
    @web.authenticated
    async def get(self) -> None:
        viewer, query = await Viewer.of(self), self.query(_AuditQuery)
        read = read_audit if query.log == "audit" else read_interventions
        await self.show_to(viewer, "audit", query, found=await read(viewer, query))
