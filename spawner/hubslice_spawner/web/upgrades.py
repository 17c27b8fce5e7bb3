"""What the REST API and the admins' page share about upgrade requests."""

from typing import Annotated

from jupyterhub.handlers import BaseHandler
from pydantic import Field, StringConstraints
from tornado import web

from ..store.upgrades import AlreadyDecided, NoSuchRequest, Request
from .access import gate_of, require_admin
from .json_handler import Fields, parse

MAX_HOURS = 720
MAX_TEXT = 1000

Hours = Annotated[float, Field(gt=0, le=MAX_HOURS)]
Words = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_TEXT, pattern=r"^[^\x00]*$")
]


class NewRequest(Fields):
    template: str
    hours: Hours = 8
    reason: Words = ""


class Verdict(Fields):
    hours: Hours | None = None
    message: Words = ""


async def decide(handler: BaseHandler, request_id: str, action: str, fields: object) -> Request:
    require_admin(handler)
    verdict = parse(Verdict, fields)
    gate, by = await gate_of(handler), handler.current_user.name
    try:
        request = await gate.upgrades.decide(
            int(request_id), action == "approve", by, verdict.message, verdict.hours
        )
    except NoSuchRequest as error:
        raise web.HTTPError(404, "%s", error) from None
    except AlreadyDecided as error:
        raise web.HTTPError(409, "%s", error) from None
    handler.log.info("%s %s request %s of %s", by, request.status, request.id, request.user_name)
    gate.view.signals.notify()  # an open picker shows the grant at once
    return request
