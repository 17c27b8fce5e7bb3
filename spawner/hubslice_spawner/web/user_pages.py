"""A person's own pages: asking for an upgrade, and restarting into one."""

from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from tornado import web

from ..hub.people import Person
from ..kinds.notebook.offers import offers_for
from ..policy.decision import State
from ..policy.words import budget_name
from . import actions
from .access import gate_of, hubslice_of, require_login_of, spawner_of
from .forms import Consent, NewRequest, message_of, parse
from .page_handler import PageHandler
from .picker import judge
from .request_models import request_model
from .sizes import size_label


class _OwnPage(PageHandler):
    @property
    def owner(self) -> Any:
        return require_login_of(self, self.current_user.name)


class UpgradePage(_OwnPage):
    @web.authenticated
    async def get(self) -> None:
        await self._show_form()

    async def _show_form(self, error: str = "") -> None:
        user, gate = self.owner, await gate_of(self)
        spawner, person = await spawner_of(user, self.get_argument("server", "")), Person.of(user)
        _, judged = await judge(gate, spawner, await offers_for(spawner))
        judged.sort(
            key=lambda j: (j.decision.state is not State.ON_REQUEST, not j.decision.requestable)
        )
        limits = gate.standing(await gate.payers(person, gate.teams_of(person))).limits
        await self.show(
            "upgrade",
            error=error,
            typed={name: self.get_argument(name) for name in self.request.arguments},
            templates={
                offer.candidate.name: (offer.title, size_label(size).summary)
                for offer, size, decision in judged
                if decision.requestable or spawner.active
            },
            budgets={
                f"{limit.resource} {limit.scope}": f"More of {budget_name(limit)}"
                for limit in limits
                if limit.budget
            },
            teams=gate.teams_of(person),
            server=spawner.name,
            running=spawner.ready,
            requests=[
                request_model(r, gate, self.hub.base_url)
                for r in await gate.requests.of(person.account)
            ],
        )

    @web.authenticated
    async def post(self) -> None:
        """With `?preview`, the answer is one line that says what would happen."""
        user, previewing = self.owner, "preview" in self.request.query_arguments
        try:
            asked = parse(NewRequest, self._request_fields())
            if previewing:
                self.finish({"message": (await actions.preview(self, user, asked)).message})
            else:
                await actions.ask(self, user, asked)
                self.go_to(f"upgrade?{urlencode({'server': asked.server})}")
        except web.HTTPError as error:
            if previewing:
                self.finish({"message": message_of(error)})
            else:
                self.set_status(error.status_code)
                await self._show_form(message_of(error))

    def _request_fields(self) -> dict[str, str]:
        """The form has the fields of every kind of request, and `what` says which count."""
        fields = self.form()
        kind, _, name = fields.pop("what", "").partition(":")
        cpu, memory, amount = (fields.pop(field, None) for field in ("cpu", "memory", "amount"))
        if not {"size": cpu or memory, "budget": amount}.get(kind, True):
            raise web.HTTPError(400, "Say how much you need.")
        chosen: dict[str, dict[str, Any]] = {
            "template": {"template": name},
            "size": {"cpu": cpu, "memory": memory},
            "budget": dict(zip(("budget", "scope"), name.split(), strict=False))
            | {"amount": amount},
        }
        return fields | {field: value for field, value in chosen.get(kind, {}).items() if value}


class WithdrawForm(_OwnPage):
    @web.authenticated
    async def post(self, request_id: str) -> None:
        await actions.withdraw(self, self.owner, request_id)
        self.go_to("upgrade")


class RestartPage(_OwnPage):
    @web.authenticated
    async def get(self, request_id: str) -> None:
        user, gate = self.owner, await gate_of(self)
        request = await actions.own_request(gate, user, request_id)
        show = partial(
            self.show, "restart", request=request_model(request, gate, self.hub.base_url)
        )
        restarter, key = hubslice_of(self).restarter, (request.account, request.server)
        spawner = user.spawners.get(request.server)
        url = user.server_url(request.server) if spawner and spawner.ready else None
        if step := restarter.under_way.get(key):
            starting = spawner and spawner.pending == "spawn"
            await show(step=step, detail=spawner.start_progress.last_message if starting else "")
        elif "begun" not in self.request.query_arguments:
            try:
                await show(plan=(await actions.plan_restart(self, request))[1])
            except web.HTTPError as error:
                await show(problem=message_of(error))
        elif url and key not in restarter.failed:
            self.redirect(url)
        else:
            notice = gate.journal.notices_of(request.account).get(request.server)
            await show(problem=notice and notice.message, server_url=url)

    @web.authenticated
    async def post(self, request_id: str) -> None:
        user = self.owner
        request = await actions.own_request(await gate_of(self), user, request_id)
        await actions.restart(self, user, request, parse(Consent, self.form()))
        self.go_to(f"requests/{request.id}/restart?begun")


class TemplateLink(PageHandler):
    """Opens the picker on a template. A query on /hub/spawn would start it unasked."""

    @web.authenticated
    def get(self, template: str) -> None:
        self.redirect(f"{self.hub.base_url}spawn#template={quote(template, safe='')}")
