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
from ..page_handler import query_string
from ..request_models import grant_model
from .groups import closest
from .handler import ConsolePage
from .listing import Listing, names_of
from .viewer import Viewer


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
        notes="Name one of `user`, `group` and `team`; and `template`, or `budget` and `amount`. "
        "The same grant from the same caller within five minutes gives the first one again.",
    )
    async def post(self) -> answers.Grant:
        require_admin(self)
        grant = await give(self, parse(NewGrant, self.body()))
        return grant_model(grant, await parts_of(self))


class RevokeHandler(JsonHandler):
    @operation(
        "/grants/{id}/revoke",
        "revokeGrant",
        "Revoke a grant",
        ADMINS,
        status=204,
        notes="Answers the same once it is revoked.",
    )
    async def post(self, grant_id: str) -> None:
        require_admin(self)
        await revoke(self, grant_id)


class GrantsPage(ConsolePage):
    @web.authenticated
    async def get(self) -> None:
        if await self.admits_admin():
            await self._show()

    @web.authenticated
    async def post(self) -> None:
        require_admin(self)
        fields = self.form()
        fields[fields.pop("to", "user")] = fields.pop("name", "")
        try:
            await give(self, parse(NewGrant, fields))
        except web.HTTPError as error:
            await self._show(self.refusal(error))
        else:
            self.go_to("grants")

    async def _show(self, error: str = "") -> None:
        viewer, query = await Viewer.of(self), self.query(Listing)
        parts, groups = viewer.parts, (await viewer.roster.groups()).values()
        known, subjects = (
            {f"group:{name.casefold()}" for name in groups},
            parts.grant_table.subjects,
        )
        in_force: list[Grant] = []
        waiting: list[Grant] = []
        for grant in parts.grant_table.all()[::-1]:
            if query.finds(subjects[grant.id], *names_of(parts.catalog, grant.wish.template)):
                is_unseen = grant.holder.startswith("group:") and grant.holder not in known
                (waiting if is_unseen else in_force).append(grant)
        await self.show(
            "grants",
            query=query,
            error=error,
            typed=self.form(),
            found=query.extent(in_force),
            grants=[grant_model(grant, parts) for grant in query.page_of(in_force)],
            waiting=[
                (grant_model(grant, parts), closest(grant.holder.removeprefix("group:"), groups))
                for grant in waiting
            ],
        )


class RevokeForm(ConsolePage):
    """Its query is that of their list."""

    @web.authenticated
    async def post(self, grant_id: str) -> None:
        require_admin(self)
        query = self.query(Listing)
        await revoke(self, grant_id)
        self.go_to(f"grants{query_string(query)}")
