"""Links that open the picker on a template, with the choices that were made for it."""

from pydantic import Json
from tornado import web

from ..hub.servers import has_server
from .forms import Lenient, Name, Options
from .page_handler import PageHandler
from .picker_choices import picker_url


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
        self.redirect(picker_url(user.spawner, server, options))
