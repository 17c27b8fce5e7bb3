"""Giving, listing and revoking grants, through the REST API and on the admins' page."""

from typing import Annotated, Self

from pydantic import Field, model_validator
from tornado import web

from ...hub.handlers import BaseHandler
from ...hub.people import person_of
from ...kinds.notebook.offers import offers_for
from ...policy.grants import Grant
from ...policy.quota import PERSONAL
from ..access import parts_of, require_admin
from ..actions import refusals_as_http
from ..answers import upgrades as answers
from ..forms import Name, Wanted, parse
from ..json_handler import JsonHandler
from ..operation import ADMINS, operation
from ..page_handler import PageHandler
from ..request_models import grant_model
from .listing import Listing


class NewGrant(Wanted):
    user: Name | None = None
    group: Name | None = None
    team: Name | None = None
    lapses_in_days: Annotated[float, Field(gt=0, le=366)] = 14

    @model_validator(mode="after")
    def _one_holder(self) -> Self:
        if sum(map(bool, [self.user, self.group, self.team])) != 1:
            raise ValueError("name one of user, group and team")
        if self.cpu or self.memory:
            raise ValueError("cores and memory are granted on request, for a server that runs")
        return self


async def give(handler: BaseHandler, given: NewGrant) -> Grant:
    parts = await parts_of(handler)
    granting, by = parts.granting, handler.current_user.name
    with refusals_as_http():
        if given.user:
            if (user := handler.find_user(parts.people.normalize(given.user))) is None:
                raise web.HTTPError(400, "There is no such user.")
            menu = [offer.candidate.name for offer in await offers_for(user.spawner)]
            to = await granting.person(person_of(user), menu)
        else:
            to = granting.team(given.team) if given.team else granting.group(given.group or "")
        return await granting.give(to, given.wish(PERSONAL), given.lapses_in_days, by)


async def revoke(handler: BaseHandler, grant_id: str) -> None:
    with refusals_as_http():
        await (await parts_of(handler)).granting.revoke(int(grant_id), handler.current_user.name)


class GrantsHandler(JsonHandler):
    @operation("/grants", "listGrants", "Grants in force", ADMINS)
    async def get(self) -> answers.Grants:
        require_admin(self)
        parts = await parts_of(self)
        return answers.Grants([grant_model(grant, parts) for grant in parts.grant_table.all()])

    @operation(
        "/grants",
        "createGrant",
        "Give a grant",
        ADMINS,
        status=201,
        body=NewGrant,
        notes="Name one of `user`, `group` and `team`; and `template`, or `budget` and `amount`.",
    )
    async def post(self) -> answers.Grant:
        require_admin(self)
        grant = await give(self, parse(NewGrant, self.body()))
        return grant_model(grant, await parts_of(self))


class RevokeHandler(JsonHandler):
    @operation("/grants/{id}/revoke", "revokeGrant", "Revoke a grant", ADMINS, status=204)
    async def post(self, grant_id: str) -> None:
        require_admin(self)
        await revoke(self, grant_id)


class GrantsPage(PageHandler):
    @web.authenticated
    async def get(self) -> None:
        require_admin(self)
        parts, query = await parts_of(self), self.query(Listing)
        subjects = parts.grant_table.subjects
        found = [g for g in parts.grant_table.all() if query.finds(subjects[g.id], g.wish.template)]
        await self.show(
            "grants",
            query=query,
            found=query.extent(found),
            grants=[grant_model(grant, parts) for grant in query.page_of(found[::-1])],
        )

    @web.authenticated
    async def post(self) -> None:
        require_admin(self)
        fields = self.form()
        fields[fields.pop("to", "user")] = fields.pop("name", "")
        await give(self, parse(NewGrant, fields))
        self.go_to("grants")


class RevokeForm(PageHandler):
    @web.authenticated
    async def post(self, grant_id: str) -> None:
        require_admin(self)
        await revoke(self, grant_id)
        self.go_to("grants")
