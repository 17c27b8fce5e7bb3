"""What the REST API and the admins' page share about upgrade requests."""

from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from jupyterhub.handlers import BaseHandler
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError
from tornado import web

from hubslice_config import Catalog

from ..store.upgrades import AlreadyDecided, NoSuchRequest, Request
from .access import gate_of, require_admin

MAX_HOURS = 720
MAX_TEXT = 1000
MAX_BODY_BYTES = 16 * 1024

Hours = Annotated[float, Field(gt=0, le=MAX_HOURS)]
Words = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_TEXT, pattern=r"^[^\x00]*$")
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewRequest(Body):
    template: str
    hours: Hours = 8
    reason: Words = ""


class Verdict(Body):
    hours: Hours | None = None
    message: Words = ""


B = TypeVar("B", bound=Body)


def parse(model: type[B], fields: object) -> B:
    try:
        return model.model_validate({} if fields is None else fields)
    except ValidationError as error:
        problems = (": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
        raise web.HTTPError(400, "%s", "; ".join(problems)) from None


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


def request_model(request: Request, catalog: Catalog) -> dict[str, Any]:
    template, grant = catalog.templates.get(request.template), request.grant
    return {
        "id": request.id,
        "user": request.user_name,
        "template": request.template,
        "display_name": (template and template.display_name) or request.template,
        "hours": grant.hours if grant else request.hours,
        "reason": request.reason,
        "status": request.status_at(datetime.now(UTC)),
        "message": request.message,
        "decided_by": request.decided_by,
        "created": request.created_at.isoformat(),
        "expires": grant.expires_at.isoformat() if grant else None,
    }
