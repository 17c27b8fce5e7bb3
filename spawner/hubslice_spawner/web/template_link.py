"""Links that open the picker on a template, with the choices that were made for it."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from pydantic import Json
from tornado import web

from ..hub.servers import has_server
from .forms import Lenient, Name, Options
from .page_handler import PageHandler


def picker_url(hub_url: str, user: Any, server: str, options: Mapping[str, Any]) -> str:
    """The choices go in the fragment, since a query on /hub/spawn would start them unasked."""
    names = {"profile": "template", "team": "team"}
    chosen = {names.get(name, f"opt-{name}"): value for name, value in options.items() if value}
    path = f"/{user.escaped_name}/{quote(server, safe='')}" if server else ""
    return f"{hub_url}spawn{path}#{urlencode(chosen, quote_via=quote)}".removesuffix("#")


class _LinkQuery(Lenient):
    server: Name = ""
    team: Name = ""
    options: Json[Options] | Options = {}


class TemplateLink(PageHandler):
    @web.authenticated
    def get(self, template: str) -> None:
        user, query = self.current_user, self.query(_LinkQuery)
        server = query.server if has_server(user, query.server) else ""
        options = {**query.options, "profile": template}
        options |= {"team": query.team} if query.team else {}
        self.redirect(picker_url(self.hub.base_url, user, server, options))
