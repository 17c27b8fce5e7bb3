"""A person's requests, each with the way on from where it stands."""

import json
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from tornado import web

from ..hub.handlers import BaseHandler
from ..hub.people import person_of
from ..policy.decision import Decision, State
from ..policy.people import teams_of
from ..store.upgrade_requests import UpgradeRequest
from ..upgrades.requests import Asker
from .access import parts_of
from .answers.upgrades import Request
from .askers import restarter
from .request_models import request_model


async def own_requests(handler: BaseHandler, user: Any) -> list[Request]:
    """So that nobody saves and leaves their notebook for a restart that would be refused."""
    parts, models = await parts_of(handler), []
    for request in await parts.request_table.of(person_of(user).account):
        models.append(model := request_model(request, parts, handler.hub.base_url))
        if not (model.restart_url and model.progress and model.kind == "template"):
            continue
        with suppress(web.HTTPError):  # the restart's own page says what is wrong
            asker = await restarter(handler, request, None)
            if decision := await refusal_of(handler, asker, request):
                model.line_url = line_url(handler, asker, request, decision)
                model.progress.message = _obstacle(decision, bool(model.line_url))
    return models


async def refusal_of(
    handler: BaseHandler, asker: Asker, request: UpgradeRequest
) -> Decision | None:
    """Of a start of the request's template, in the place of their server."""
    parts, candidate = await parts_of(handler), asker.menu.get(request.wish.template)
    must_choose = not asker.team and teams_of(parts.catalog, asker.person)
    if request.wish.kind != "template" or candidate is None or must_choose:
        return None
    payers = await parts.quotas.payers(asker.person, [asker.team] if asker.team else [])
    if parts.reservations.is_restarting(asker.pod_key):
        return None
    with parts.reservations.replacing(asker.pod_key, request.account):
        decision = parts.admission.decide(candidate, parts.quotas.status(payers))
    return decision if decision.refused else None


def line_url(
    handler: BaseHandler, asker: Asker, request: UpgradeRequest, refusal: Decision | None
) -> str | None:
    if not (refusal and refusal.state is State.FULL and refusal.position):
        return None
    options = json.dumps({**dict(request.wish.choices), "team": asker.team})
    query = {"template": request.wish.template, "server": request.server, "options": options}
    return f"{handler.hub.base_url}hubslice/line?{urlencode(query)}"


def start_url(handler: BaseHandler, request: Request) -> str:
    """The picker, on what was asked for."""
    options = json.dumps(request.options) if request.options else None
    fields = {"server": request.server, "team": request.team, "options": options}
    query = urlencode({name: value for name, value in fields.items() if value})
    page = f"{handler.hub.base_url}hubslice/start/{quote(request.template or '', safe='')}"
    return f"{page}?{query}" if query else page


def _obstacle(refusal: Decision, has_line: bool) -> str:
    if not has_line:
        return f"It cannot start now. {refusal.status}. {refusal.reason}".strip()
    place = (
        f"You are number {refusal.position} in line" if refusal.in_line else "You can wait in line"
    )
    return f"It is full now. {place}, and your server keeps running meanwhile."
