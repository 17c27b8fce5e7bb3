"""The page on which someone restarts their server into an upgrade."""

from functools import partial
from typing import Any

from tornado import web

from ..hub.servers import spawner_in_use
from ..notices.notice import called, plain
from ..parts import Parts
from ..policy.errors import Refused
from ..policy.payers import teams_to_choose_from
from ..policy.stamp import NOTEBOOK
from ..store.upgrade_requests import UpgradeRequest
from ..store.workloads import WorkloadKey
from ..upgrades.wording import summary_of
from ..workloads.wording import words_for
from . import actions
from .access import parts_of
from .askers import restarter
from .forms import message_of, parse
from .own_requests import line_url, refusal_of
from .request_models import request_model
from .upgrade_page import OwnPage


def sizes_waiting(parts: Parts, run_id: str) -> list[str]:
    """In words, the requests that would end unanswered with this run."""
    waiting = (it for it in parts.request_table.pending.values() if it.run == run_id)
    return [summary_of(it.wish, parts.catalog) for it in waiting if it.wish.kind == "size"]


class RestartPage(OwnPage):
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
        asker = await restarter(self, request, self.get_query_argument("team", None))
        if parts.upgrade_restarts.is_done(asker, request):
            return {"done": True}
        if teams := teams_to_choose_from(parts.catalog, asker.person, asker.team):
            return {"teams": teams}
        try:
            plan = await parts.upgrade_restarts.plan(asker, request)
        except Refused as refusal:
            line = line_url(self, asker, request, await refusal_of(self, asker, request))
            return {"problem": str(refusal), "line_url": line}
        waiting = sizes_waiting(parts, plan.restart.old_run)
        return {"plan": plan, "team": asker.team, "waiting": waiting}

    @web.authenticated
    async def post(self, request_id: str) -> None:
        parts, fields = await parts_of(self), self.form()
        request = await actions.own_request(parts, self.owner, request_id)
        key = WorkloadKey(NOTEBOOK, request.account, request.server)
        page, run = f"requests/{request.id}/restart", parts.ledger.workload(key).last_run
        # A form that is sent again agreed to stop an earlier run, and not this one.
        if fields.pop("run", run) == run:
            asked = parse(actions.Restarting, fields)
            try:
                await actions.restart(self, request, asked)
            except web.HTTPError:
                # Where it has filled up since the page was drawn, the page now offers the line.
                if not (await self._outlook(request)).get("line_url"):
                    raise
                self.go_to(page)
                return
        elif not parts.restarts.failure_of(key):
            self.go_to(page)
            return
        self.go_to(f"{page}?begun")
