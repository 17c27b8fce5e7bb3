"""What the REST API and the pages both do about upgrades. Callers have checked the credentials."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from msgspec.structs import replace
from tornado import web

from ..hub.handlers import BaseHandler
from ..hub.people import person_of
from ..parts import Parts
from ..policy.errors import Refused
from ..policy.grants import Wish
from ..policy.outlook import Outlook, without_what_stays
from ..policy.stamp import NOTEBOOK
from ..store.upgrade_requests import UpgradeRequest, Verdict
from ..store.workloads import WorkloadKey
from ..upgrades.deciders import Decider
from ..upgrades.requests import Asker
from ..upgrades.wording import decided_already
from .access import parts_of, spawner_of
from .askers import adjustable, asker_behind, asker_of, checked_choices, restarter, team_for
from .forms import Answer, Consent, Name, NewRequest
from .status import run_of


class Restarting(Consent):
    team: Name | None = None
    """That pays, where they are in several and neither the request nor the server has one."""


@contextmanager
def refusals_as_http() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise web.HTTPError(error.status, "%s", error) from None


async def _wish_of(handler: BaseHandler, user: Any, asked: NewRequest) -> tuple[Asker, Wish]:
    parts, spawner = await parts_of(handler), await spawner_of(user, asked.server)
    choices = await checked_choices(parts.catalog, spawner, asked.template or "", asked.options)
    team, run = team_for(parts, spawner, asked.team), run_of(parts, spawner)
    pod = parts.pods.going_on(run.id) if run else None
    wish = replace(asked.wish(asked.scope, pod.stamp.template if pod else ""), choices=choices)
    if run and pod and wish.kind == "size":
        own = parts.grants.own_size(run, pod, person_of(user), parts.clock())
        wish = without_what_stays(wish, parts.upgrade_requests.base_size(pod))
        team, wish = pod.stamp.team, replace(without_what_stays(wish, own), server=asked.server)
    elif pod and wish.template == pod.stamp.template and not choices:
        # More time is for the server as it is, which may be larger than the template's default.
        options = parts.ledger.workload(pod.workload).options
        wish = replace(wish, choices=adjustable(parts.catalog, wish.template, options))
    return await asker_of(spawner, team, wish), wish


async def preview(handler: BaseHandler, user: Any, asked: NewRequest) -> Outlook:
    asker, wish = await _wish_of(handler, user, asked)
    with refusals_as_http():
        return await (await parts_of(handler)).upgrade_requests.preview(asker, wish)


async def ask(handler: BaseHandler, user: Any, asked: NewRequest) -> UpgradeRequest:
    asker, wish = await _wish_of(handler, user, asked)
    peak = asked.peak.model_dump(exclude_none=True)
    with refusals_as_http():
        requests = (await parts_of(handler)).upgrade_requests
        return await requests.ask(asker, wish, asked.reason, peak, asked.after)


async def own_request(parts: Parts, user: Any, request_id: str) -> UpgradeRequest:
    request = await parts.request_table.get(int(request_id))
    if request is None or request.account != person_of(user).account:
        raise web.HTTPError(404, "You have no such request.")
    return request


async def withdraw(handler: BaseHandler, user: Any, request_id: str) -> UpgradeRequest:
    parts = await parts_of(handler)
    request = await own_request(parts, user, request_id)
    close = partial(
        parts.upgrade_requests.close, request, Verdict("withdrawn", handler.current_user.name)
    )
    with refusals_as_http():
        return await _settle(parts, request, close, lambda it: it.status == "withdrawn")


async def dismiss(handler: BaseHandler, user: Any, request_id: str) -> UpgradeRequest:
    parts = await parts_of(handler)
    request = await own_request(parts, user, request_id)
    with refusals_as_http():
        return await parts.request_table.dismiss(request.id, handler.current_user.name)


async def decide(
    handler: BaseHandler, decider: Decider, request_id: str, action: str, answer: Answer
) -> UpgradeRequest:
    parts, status = await parts_of(handler), "denied" if action == "deny" else "approved"

    async def carry_out() -> UpgradeRequest:
        if action == "deny":
            verdict = Verdict(status, decider.name, answer.message)
            return await parts.upgrade_requests.close(request, verdict)
        wish = answer.applied_to(request.wish)
        asker = await asker_behind(handler, request._replace(wish=wish))
        return await parts.upgrade_requests.approve(request, asker, wish, decider, answer.message)

    def is_this_verdict(it: UpgradeRequest) -> bool:
        same = (it.status, it.decided_by, it.message) == (status, decider.name, answer.message)
        return same and (action == "deny" or answer.applied_to(it.as_sent) == it.wish.terms)

    with refusals_as_http():
        request = await parts.deciders.find(int(request_id), decider)
        return await _settle(parts, request, carry_out, is_this_verdict)


async def _settle(
    parts: Parts,
    request: UpgradeRequest,
    carry_out: Callable[[], Awaitable[UpgradeRequest]],
    is_as_meant: Callable[[UpgradeRequest], bool],
) -> UpgradeRequest:
    """One that was settled in just this way, before or meanwhile, is answered the same."""
    if request.status == "pending":
        try:
            return await carry_out()
        except Refused:
            request = await parts.request_table.get(request.id) or request
            if request.status == "pending":
                raise
    if not is_as_meant(request):
        raise Refused(409, decided_already(request, parts.catalog))
    return request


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
