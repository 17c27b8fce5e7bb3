"""A person's own pages: asking for an upgrade, and restarting into one."""

from functools import partial
from typing import Any
from urllib.parse import urlencode

from tornado import web

from ..hub.people import person_of
from ..hub.servers import spawner_in_use
from ..notices.notice import called, plain
from ..policy.payers import teams_to_choose_from
from ..policy.people import teams_of
from ..policy.stamp import NOTEBOOK
from ..store.upgrade_requests import UpgradeRequest
from ..store.workloads import WorkloadKey
from ..workloads.wording import words_for
from . import actions
from .access import parts_of, require_login_of, spawner_of
from .answers.choices import Choice
from .forms import NewRequest, message_of, parse
from .page_handler import PageHandler
from .request_models import request_model
from .upgrade_choices import upgrade_choices


class _OwnPage(PageHandler):
    @property
    def owner(self) -> Any:
        return require_login_of(self, self.current_user.name)


class UpgradePage(_OwnPage):
    @web.authenticated
    async def get(self) -> None:
        await self._show_form()

    async def _show_form(self, error: str = "") -> None:
        user, parts = self.owner, await parts_of(self)
        spawner, person = await spawner_of(user, self.get_argument("server", "")), person_of(user)
        choices = await upgrade_choices(parts, spawner)
        await self.show(
            "upgrade",
            error=error,
            typed={name: self.get_argument(name) for name in self.request.arguments},
            choices=[(_what(choice), choice) for choice in choices],
            teams=teams_of(parts.catalog, person),
            server=spawner.name,
            requests=[
                request_model(r, parts, self.hub.base_url)
                for r in await parts.request_table.of(person.account)
            ],
        )

    @web.authenticated
    async def post(self) -> None:
        """With `?preview`, the answer is one line that says what would happen."""
        user, previewing = self.owner, "preview" in self.request.query_arguments
        try:
            asked = parse(NewRequest, await self._request_fields())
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

    async def _request_fields(self) -> dict[str, Any]:
        """The form has the amounts of every choice, and `what` says which count."""
        fields = self.form()
        what = fields.pop("what", "")
        typed = {name: fields.pop(name) for name in ("cpu", "memory", "amount") if name in fields}
        if what.startswith("template:"):  # the request itself is told why a template will not do
            return fields | {"template": what.removeprefix("template:")}
        spawner = await spawner_of(self.owner, fields.get("server", ""))
        choices = await upgrade_choices(await parts_of(self), spawner)
        choice = next((choice for choice in choices if _what(choice) == what), None)
        if choice is None:
            raise web.HTTPError(409, "That cannot be asked for now. Choose again.")
        amounts = {each.name: typed[each.name] for each in choice.amounts if each.name in typed}
        if choice.amounts and not amounts:
            raise web.HTTPError(400, "Say how much you need.")
        return fields | choice.fields | amounts


def _what(choice: Choice) -> str:
    """In the form and in links: `template:NAME`, `budget:NAME SCOPE`, `size` or `hours`."""
    if choice.kind == "budget":
        return f"budget:{choice.fields['budget']} {choice.fields['scope']}"
    return f"template:{choice.fields['template']}" if "template" in choice.fields else choice.kind


class WithdrawForm(_OwnPage):
    @web.authenticated
    async def post(self, request_id: str) -> None:
        await actions.withdraw(self, self.owner, request_id)
        self.go_to("upgrade")


class RestartPage(_OwnPage):
    @web.authenticated
    async def get(self, request_id: str) -> None:
        user, parts = self.owner, await parts_of(self)
        request = await actions.own_request(parts, user, request_id)
        show = partial(
            self.show, "restart", request=request_model(request, parts, self.hub.base_url)
        )
        key = WorkloadKey(NOTEBOOK, request.account, request.server)
        spawner = spawner_in_use(user, request.server)
        url = user.server_url(request.server) if spawner and spawner.ready else None
        if step := parts.restarts.step_of(key):
            starting = spawner and spawner.pending == "spawn"
            await show(step=step, detail=spawner.start_progress.last_message if starting else "")
        elif "begun" not in self.request.query_arguments:
            try:
                await show(server_url=url, **await self._outlook(request))
            except web.HTTPError as error:
                await show(problem=message_of(error), server_url=url)
        elif failure := parts.restarts.failure_of(key):
            await show(
                problem=plain(words_for(failure, parts.catalog, called(key))), server_url=url
            )
        elif url:
            self.redirect(url)
        else:
            await show()

    async def _outlook(self, request: UpgradeRequest) -> dict[str, Any]:
        parts = await parts_of(self)
        asker = await actions.restarter(self, request, self.get_query_argument("team", None))
        if parts.upgrade_restarts.is_done(asker, request):
            return {"done": True}
        if teams := teams_to_choose_from(parts.catalog, asker.person, asker.team):
            return {"teams": teams}
        with actions.refusals_as_http():
            return {"plan": await parts.upgrade_restarts.plan(asker, request), "team": asker.team}

    @web.authenticated
    async def post(self, request_id: str) -> None:
        parts, fields = await parts_of(self), self.form()
        request = await actions.own_request(parts, self.owner, request_id)
        key = WorkloadKey(NOTEBOOK, request.account, request.server)
        page, run = f"requests/{request.id}/restart", parts.ledger.workload(key).last_run
        # A form that is sent again agreed to stop an earlier run, and not this one.
        if fields.pop("run", run) == run:
            await actions.restart(self, request, parse(actions.Restarting, fields))
        elif not parts.restarts.failure_of(key):
            self.go_to(page)
            return
        self.go_to(f"{page}?begun")
