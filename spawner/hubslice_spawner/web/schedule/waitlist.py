"""The line, through the REST API and on a person's own page."""

from typing import Annotated, Any, NamedTuple
from urllib.parse import quote, urlencode

from jupyterhub.handlers import BaseHandler
from msgspec.structs import asdict
from pydantic import Field, Json
from tornado import web

from ...admission.gate import Gate
from ...hub.people import Person
from ...kinds.notebook.menu import paying_team
from ...kinds.notebook.offers import offers_for
from ...policy.decision import Decision, State
from ...store.sharing import WaitlistEntry
from ...upgrades.requests import Decider
from ..access import (
    gate_of,
    hubslice_of,
    require_decider,
    require_login_of,
    require_user,
    spawner_of,
)
from ..actions import refusals_as_http
from ..answers.schedule import OwnPlace, Place, PlaceStatus, Waiter, Waitlist
from ..forms import Fields, Name, message_of, parse
from ..json_handler import JsonHandler
from ..models import iso
from ..notices import line_notice
from ..operation import DECIDERS, OWNER, OWNER_IN_PERSON, operation
from ..page_handler import PageHandler
from ..picker import judge
from ..sizes import size_label

Choices = Annotated[dict[Name, Name | float | None], Field(max_length=32)]


class Joining(Fields):
    template: Name
    server: Name = ""
    team: Name | None = None
    options: Choices | Json[Choices] = {}
    """As for a start, such as `image`, `cpu` and `memory`."""
    auto_start: bool = False


class Starting(Fields):
    replace: bool = False
    """Stop the server that runs under that name."""


async def _join(handler: BaseHandler, user: Any, asked: Joining) -> None:
    gate, spawner = await gate_of(handler), await spawner_of(user, asked.server)
    person = Person.of(user)
    options = {name: value for name, value in asked.options.items() if value is not None}
    named = options.pop("team", None)
    named = asked.team or named or (spawner.user_options or {}).get("team")
    if paying := paying_team(gate.teams_of(person), named, insist=True):
        options["team"] = paying[0]
    with refusals_as_http():
        await hubslice_of(handler).usher.join(
            person,
            asked.server,
            spawner.pod_key,
            options | {"profile": asked.template},
            asked.auto_start,
        )


async def _start(handler: BaseHandler, user: Any, asked: Starting) -> None:
    await gate_of(handler)
    with refusals_as_http():
        hubslice_of(handler).usher.start(Person.of(user), asked.replace)


def _place_model(gate: Gate, number: int, waiter: WaitlistEntry, position: int | None) -> Place:
    barred = gate.line.barred.get(number)
    status: PlaceStatus = "barred" if barred else "held" if waiter.held_until else "waiting"
    return Place(
        template=waiter.template,
        display_name=gate.catalog.title_of(waiter.template),
        server=waiter.server,
        team=waiter.options.get("team"),
        auto_start=waiter.auto_start,
        joined=iso(waiter.joined_at, gate.catalog),
        status="starting" if gate.line.runs_of(waiter) else status,
        held_until=iso(waiter.held_until, gate.catalog),
        reason=barred.reason if barred else "",
        position=position,
    )


async def _place_of(handler: BaseHandler, user: Any) -> Place | None:
    gate, person, usher = await gate_of(handler), Person.of(user), hubslice_of(handler).usher
    found, number = await usher.place_of(person), gate.line.number_of(person.account)
    if not (found and number):
        return None
    waiter, decision = found
    model = _place_model(gate, number, waiter, gate.line.positions().get(number))
    if person.account in usher.starting:
        model.status = "starting"
    if model.status == "waiting":
        model.reason = decision.reason
    return model


def whole_line(gate: Gate, decider: Decider) -> list[Waiter]:
    positions = gate.line.positions()
    return [
        Waiter(
            **asdict(_place_model(gate, number, waiter, positions.get(number))), user=person.name
        )
        for number, waiter in gate.line.waiters.items.items()
        if decider.teams is None or waiter.options.get("team") in decider.teams
        if (person := gate.people.with_account(waiter.account))
    ]


class PlaceHandler(JsonHandler):
    @operation("/users/{user}/waitlist", "getPlace", "A user's place in line", OWNER)
    async def get(self, name: str) -> OwnPlace:
        return OwnPlace(await _place_of(self, require_user(self, name)))

    @operation(
        "/users/{user}/waitlist",
        "joinLine",
        "Join the line for a template",
        OWNER,
        status=201,
        body=Joining,
        errors={
            403: "Also if they are over quota, or the template needs approval.",
            409: "It has no line, or they are in another.",
            429: "They have joined too often.",
        },
        notes="`auto_start` needs `servers`. `options` are as for a start.",
    )
    async def post(self, name: str) -> OwnPlace:
        user, asked = require_user(self, name), parse(Joining, self.body())
        if asked.auto_start:
            require_login_of(self, name)
        await _join(self, user, asked)
        return OwnPlace(await _place_of(self, user))


class LeaveHandler(JsonHandler):
    @operation("/users/{user}/waitlist/leave", "leaveLine", "Leave the line", OWNER, status=204)
    async def post(self, name: str) -> None:
        person = Person.of(require_user(self, name))
        await gate_of(self)
        if not await hubslice_of(self).usher.leave(person):
            raise web.HTTPError(404, "They are not in line.")


class StartHandler(JsonHandler):
    @operation(
        "/users/{user}/waitlist/start",
        "startInPlace",
        "Start in the place that is held",
        OWNER_IN_PERSON,
        status=202,
        body=Starting,
        errors={409: "No place is held, or the server runs and `replace` is not set."},
    )
    async def post(self, name: str) -> OwnPlace:
        user = require_login_of(self, name)
        await _start(self, user, parse(Starting, self.body()))
        return OwnPlace(await _place_of(self, user))


class WholeLineHandler(JsonHandler):
    @operation("/waitlist", "listLine", "Those in line", DECIDERS)
    async def get(self) -> Waitlist:
        decider = await require_decider(self)
        return Waitlist(whole_line(await gate_of(self), decider))


class _Full(NamedTuple):
    """A template whose line can be joined."""

    name: str
    title: str
    size: str
    decision: Decision
    options: str


class LinePage(PageHandler):
    @web.authenticated
    async def get(self) -> None:
        await self._show()

    @web.authenticated
    async def post(self) -> None:
        user, fields = require_login_of(self, self.current_user.name), self.form()
        action, server = fields.pop("action", "join"), fields.get("server", "")
        try:
            if action == "start":
                await _start(self, user, parse(Starting, {"replace": "replace" in fields}))
            elif action == "leave":
                await gate_of(self)
                await hubslice_of(self).usher.leave(Person.of(user))
            else:
                await _join(self, user, parse(Joining, fields))
        except web.HTTPError as error:
            self.set_status(error.status_code)
            await self._show(message_of(error))
        else:
            self.go_to(f"line?{urlencode({'server': server})}{'&begun' * (action == 'start')}")

    async def _show(self, error: str = "") -> None:
        user, gate = require_login_of(self, self.current_user.name), await gate_of(self)
        place, person = await _place_of(self, user), Person.of(user)
        known = place and place.server in user.orm_spawners
        name = place.server if place and known else self.get_argument("server", "")
        spawner = await spawner_of(user, name)
        begun = "begun" in self.request.query_arguments
        if begun and (spawner.pending == "spawn" or (spawner.ready and not place)):
            self.redirect(
                f"{self.hub.base_url}spawn-pending/{user.escaped_name}/{quote(name)}".rstrip("/")
            )
            return
        full, paying, wanted = [], None, self.get_argument("template", "")
        if not place:
            options = self.get_argument("options", "{}")
            chosen = parse(Joining, {"template": wanted, "options": options}).options
            offers = await offers_for(spawner, {wanted: {k: v for k, v in chosen.items() if v}})
            team = chosen.get("team")
            standing, judged = await judge(gate, spawner, offers, str(team) if team else None)
            paying = next(iter(standing.teams), None)
            full = [
                _Full(
                    name=offer.candidate.name,
                    title=offer.title,
                    size=size_label(size).summary,
                    decision=decision,
                    options=options if offer.candidate.name == wanted else "{}",
                )
                for offer, size, decision in judged
                if decision.position and decision.state is State.FULL
            ]
        notice = line_notice(gate, person.account)
        await self.show(
            "line",
            error=error,
            place=place,
            begun=begun,
            notice=notice and (notice.kind != "offer" or begun) and notice.message,
            full=sorted(full, key=lambda each: each.name != wanted),
            server=name,
            running=spawner.active,
            teams=gate.teams_of(person),
            paying=paying,
            hold_minutes=gate.catalog.waitlist.hold_minutes,
        )
