"""What the REST API and the pages both do about upgrades. Callers have checked the credentials."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace
from tornado import web

from ..hub.handlers import BaseHandler
from ..hub.people import person_of
from ..hub.servers import has_server
from ..kinds.notebook.menu import paying_team
from ..kinds.notebook.offers import offers_for
from ..parts import Parts
from ..policy.errors import Refused
from ..policy.grants import Wish
from ..policy.outlook import Outlook
from ..policy.people import teams_of
from ..policy.stamp import NOTEBOOK
from ..store.upgrade_requests import UpgradeRequest, Verdict
from ..store.workloads import WorkloadKey
from ..upgrades.deciders import Decider
from ..upgrades.requests import Asker
from .access import parts_of, spawner_of
from .forms import Answer, Consent, Name, NewRequest


class Restarting(Consent):
    team: Name | None = None
    """That pays, where they are in several and neither the request nor the server has one."""


@contextmanager
def refusals_as_http() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise web.HTTPError(error.status, "%s", error) from None


async def asker_of(handler: BaseHandler, user: Any, server: str, team: str | None) -> Asker:
    """Without a `team`, the one that paid for the server last."""
    parts, spawner = await parts_of(handler), await spawner_of(user, server)
    menu = {offer.candidate.name: offer.candidate for offer in await offers_for(spawner)}
    person = person_of(user)
    named = team or spawner.last_options.get("team")
    paying = paying_team(teams_of(parts.catalog, person), named, insist=False)
    return Asker(person, next(iter(paying), None), server, spawner.pod_key, menu)


async def _wish_of(handler: BaseHandler, user: Any, asked: NewRequest) -> tuple[Asker, Wish]:
    asker = await asker_of(handler, user, asked.server, asked.team)
    server = (await parts_of(handler)).upgrade_requests.running(asker)
    wish = asked.wish(asked.scope, server.stamp.template if server else "")
    if server and wish.kind == "size":
        asker, wish = asker._replace(team=server.stamp.team), replace(wish, server=asked.server)
    return asker, wish


async def preview(handler: BaseHandler, user: Any, asked: NewRequest) -> Outlook:
    asker, wish = await _wish_of(handler, user, asked)
    with refusals_as_http():
        return await (await parts_of(handler)).upgrade_requests.preview(asker, wish)


async def ask(handler: BaseHandler, user: Any, asked: NewRequest) -> UpgradeRequest:
    asker, wish = await _wish_of(handler, user, asked)
    peak = asked.peak.model_dump(exclude_none=True)
    with refusals_as_http():
        return await (await parts_of(handler)).upgrade_requests.ask(asker, wish, asked.reason, peak)


async def own_request(parts: Parts, user: Any, request_id: str) -> UpgradeRequest:
    request = await parts.request_table.get(int(request_id))
    if request is None or request.account != person_of(user).account:
        raise web.HTTPError(404, "You have no such request.")
    return request


async def withdraw(handler: BaseHandler, user: Any, request_id: str) -> UpgradeRequest:
    request = await own_request(await parts_of(handler), user, request_id)
    with refusals_as_http():
        verdict = Verdict("withdrawn", handler.current_user.name)
        return await (await parts_of(handler)).upgrade_requests.close(request, verdict)


async def asker_behind(handler: BaseHandler, request: UpgradeRequest) -> Asker:
    """With the team that the request names, for as long as they are in it."""
    person = (await parts_of(handler)).people.with_account(request.account)
    if person is None:
        raise web.HTTPError(409, "The user who asked has been deleted.")
    user = handler.find_user(person.name)
    server = request.server if has_server(user, request.server) else ""
    return await asker_of(handler, user, server, request.team)


async def decide(
    handler: BaseHandler, decider: Decider, request_id: str, action: str, answer: Answer
) -> UpgradeRequest:
    parts = await parts_of(handler)
    with refusals_as_http():
        request = await parts.deciders.find(int(request_id), decider)
        if action == "deny":
            return await parts.upgrade_requests.close(
                request, Verdict("denied", decider.name, answer.message)
            )
        asker, wish = await asker_behind(handler, request), answer.applied_to(request.wish)
        return await parts.upgrade_requests.approve(request, asker, wish, decider, answer.message)


async def restarter(handler: BaseHandler, request: UpgradeRequest, chosen: str | None) -> Asker:
    """Without a team where none that was named is theirs, since a restart does not guess."""
    parts, asker = await parts_of(handler), await asker_behind(handler, request)
    if asker.server_name != request.server:
        raise web.HTTPError(409, "The server that this was for has been removed.")
    pod, teams = parts.upgrade_requests.running(asker), teams_of(parts.catalog, asker.person)
    named = (request.team, pod.stamp.team if pod else None, chosen)
    return asker._replace(team=next((team for team in named if team in teams), None))


async def restart(handler: BaseHandler, request: UpgradeRequest, asked: Restarting) -> None:
    """Does nothing if that is under way, or the server has the upgrade."""
    parts, asker = await parts_of(handler), await restarter(handler, request, asked.team)

    def is_taken_care_of() -> bool:
        other = parts.restarts.under_way(WorkloadKey(NOTEBOOK, request.account, request.server))
        if other:
            return other.request_id == request.id
        return parts.upgrade_restarts.is_done(asker, request)

    with refusals_as_http():
        try:
            plan = await parts.upgrade_restarts.plan(asker, request)
        except Refused:
            if is_taken_care_of():
                return
            raise
        plan.require_consent(asked.lose_home)
    parts.restarts.begin(plan.workload, plan.restart)
