"""Pages in the hub's own look."""

from functools import cache
from typing import Any
from urllib.parse import quote

from jinja2 import ChoiceLoader, Environment
from jupyterhub.handlers import BaseHandler
from tornado import web

from ..gate import Gate
from ..people import Person
from ..spawning.offers import offers_for
from ..store.upgrades import Request
from .access import gate_of, require_admin
from .assets import LOADER, static_url
from .models import iso, request_model
from .picker import judge
from .sizes import meters, size_label
from .upgrades import MAX_HOURS, MAX_TEXT, decide


@cache
def _with_our_templates(hub_templates: Environment) -> Environment:
    assert hub_templates.loader
    return hub_templates.overlay(loader=ChoiceLoader([LOADER, hub_templates.loader]))


class RequestsPage(BaseHandler):
    def get_template(self, name: str, sync: bool = False) -> Any:
        hub_templates = self.settings["jinja2_env_sync" if sync else "jinja2_env"]
        return _with_our_templates(hub_templates).get_template(name)

    @web.authenticated
    async def get(self) -> None:
        require_admin(self)
        gate = await gate_of(self)
        pending = [await self._describe(gate, r) for r in reversed(await gate.upgrades.pending())]
        decided = await gate.upgrades.recently_decided()
        interventions = await gate.journal.interventions(limit=20)
        html = await self.render_template(
            "hubslice_requests.html",
            pending=pending,
            decided=[request_model(request, gate.catalog, gate.clock()) for request in decided],
            interventions=[row | {"at": iso(row["at"], gate.catalog)} for row in interventions],
            observing=gate.catalog.mode == "observe",
            missing_rules=gate.view.missing_rules(),
            max_hours=MAX_HOURS,
            max_text=MAX_TEXT,
            style_url=static_url(self.hub.base_url, "hubslice.css"),
        )
        self.finish(html)

    async def _describe(self, gate: Gate, request: Request) -> dict[str, Any]:
        """With the size asked for, what is free and the person's quota, as far as they exist."""
        model = request_model(request, gate.catalog, gate.clock())
        user = self.find_user(request.user_name)
        if user is None or Person.of(user).account != request.account:
            return model
        try:
            offers = await offers_for(user.spawner)
        except Exception:  # one person's profile list must not take the page from all the others
            self.log.exception("Cannot list the profiles of %s", user.name)
            offers = []
        asked = [offer for offer in offers if offer.candidate.name == request.template]
        standing, judged = await judge(gate, user.spawner, asked)
        model["meters"] = meters(standing, gate.catalog)
        for _, size, decision in judged:
            model |= {"summary": size_label(size).summary, "free": decision.free}
        return model


class VerdictForm(BaseHandler):
    @web.authenticated
    async def post(self, request_id: str, action: str) -> None:
        names = ("hours", "message") if action == "approve" else ("message",)
        fields = {name: value for name in names if (value := self.get_body_argument(name, ""))}
        await decide(self, request_id, action, fields)
        self.redirect(f"{self.hub.base_url}hubslice/requests")


class TemplateLink(BaseHandler):
    """Opens the picker on a template. A query on /hub/spawn would start it unasked."""

    @web.authenticated
    def get(self, template: str) -> None:
        self.redirect(f"{self.hub.base_url}spawn#template={quote(template, safe='')}")
