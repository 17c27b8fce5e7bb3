"""The line, through the REST API."""

import asyncio
from typing import Any
from weakref import WeakValueDictionary

from msgspec.structs import asdict
from pydantic import Json
from tornado import web

from ...hub.handlers import BaseHandler
from ...hub.people import person_of
from ...hub.servers import add_server, has_server, remove_unused_server
from ...kinds.notebook.menu import paying_team
from ...parts import Parts
from ...policy.payers import choice_in_words, teams_to_choose_from
from ...policy.people import teams_of
from ...policy.stamp import NOTEBOOK
from ...store.waitlist import WaitlistEntry
from ...store.workloads import WorkloadKey
from ...upgrades.deciders import Decider
from ..access import (
    parts_of,
    require_decider,
    require_login_of,
    require_user,
    spawner_of,
)
from ..actions import refusals_as_http
from ..answers.schedule import OwnPlace, Place, PlaceStatus, Waiter, Waitlist
from ..forms import Fields, Name, Options, parse
from ..json_handler import JsonHandler
from ..models import iso
from ..operation import DECIDERS, OWNER, OWNER_IN_PERSON, operation

_joins: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


class Joining(Fields):
    template: Name
    server: Name = ""
    team: Name | None = None
    options: Options | Json[Options] = {}
    """As for a start, such as `image`, `cpu` and `memory`."""
    auto_start: bool = False
    move: bool = False
    """Move a place that is for another server or template. In one line, its position stays."""


class Starting(Fields):
    replace: bool = False
    """Stop the server that runs under that name. Only files on mounted volumes survive."""
    lose_home: bool = True
    """With false, a server whose home is on no volume is not stopped."""
    team: Name | None = None
    """That pays, in place of the one that they joined with."""


async def join(handler: BaseHandler, user: Any, asked: Joining) -> None:
    # Or a refused one could remove the server with which another has just joined.
    async with _joins.setdefault(user.name, asyncio.Lock()):
        adds = not has_server(user, asked.server) and handler.has_scope(f"servers!user={user.name}")
        if adds:
            await add_server(handler, user, asked.server)
        try:
            await _join_with_server(handler, user, asked)
        except web.HTTPError:
            if adds:
                remove_unused_server(user, asked.server)
            raise


async def _join_with_server(handler: BaseHandler, user: Any, asked: Joining) -> None:
    parts, spawner = await parts_of(handler), await spawner_of(user, asked.server)
    person = person_of(user)
    options = {name: value for name, value in asked.options.items() if value is not None}
    named = options.pop("team", None)
    named = asked.team or named or spawner.last_options.get("team")
    if paying := paying_team(teams_of(parts.catalog, person), named, insist=True):
        options["team"] = paying[0]
    with refusals_as_http():
        await parts.waitlist_actions.join(
            person,
            WorkloadKey(NOTEBOOK, person.account, asked.server),
            spawner.pod_key,
            options | {"profile": asked.template},
            asked.auto_start,
            asked.move,
        )


async def take_turn(handler: BaseHandler, user: Any, asked: Starting) -> None:
    actions, person = (await parts_of(handler)).waitlist_actions, person_of(user)
    with refusals_as_http():
        if asked.team:
            await actions.choose_team(person, asked.team)
        await actions.start(person, asked.replace, asked.lose_home)


def _place_model(parts: Parts, number: int, entry: WaitlistEntry, position: int | None) -> Place:
    barred = parts.waitlist.barred.get(number)
    status: PlaceStatus = "barred" if barred else "held" if entry.held_until else "waiting"
    is_starting = parts.waitlist.is_taking_turn(entry)
    return Place(
        kind=entry.kind,
        template=entry.template,
        display_name=parts.catalog.title_of(entry.template),
        server=entry.name,
        team=entry.options.get("team"),
        auto_start=entry.auto_start,
        joined=iso(entry.joined_at, parts.catalog),
        status="starting" if is_starting else status,
        held_until=iso(entry.held_until, parts.catalog),
        reason=barred.reason if barred else "",
        position=position,
    )


async def place_of(handler: BaseHandler, user: Any) -> Place | None:
    parts, person = await parts_of(handler), person_of(user)
    number = parts.waitlist.number_of(person.account)
    if number is None:
        return None
    entry = parts.waitlist.entries[number]
    decision = await parts.prospects.decision(person, entry)
    if number not in parts.waitlist.entries:  # they left meanwhile
        return None
    model = _place_model(parts, number, entry, parts.waitlist.positions().get(number))
    if model.status == "waiting":
        model.reason = decision.reason
    teams = teams_to_choose_from(parts.catalog, person, model.team)
    if teams and model.status != "starting":
        model.reason = f"{model.reason} {choice_in_words(teams)}".strip()
    return model


def whole_line(parts: Parts, decider: Decider) -> list[Waiter]:
    positions = parts.waitlist.positions()
    return [
        Waiter(
            **asdict(_place_model(parts, number, entry, positions.get(number))), user=person.name
        )
        for number, entry in parts.waitlist.entries.items()
        if decider.teams is None or entry.options.get("team") in decider.teams
        if (person := parts.people.with_account(entry.account))
    ]


class PlaceHandler(JsonHandler):
    @operation("/users/{user}/waitlist", "getPlace", "A user's place in line", OWNER)
    async def get(self, name: str) -> OwnPlace:
        return OwnPlace(await place_of(self, require_user(self, name)))

    @operation(
        "/users/{user}/waitlist",
        "joinLine",
        "Join the line for a template",
        OWNER,
        status=201,
        body=Joining,
        errors={
            403: "Also if they are over quota, or the template needs approval.",
            409: "It has no line, or they have another place and `move` is not set.",
            429: "They have joined too often.",
        },
        notes="`auto_start`, or a new `server`, needs `servers`. `options` are as for a start.",
    )
    async def post(self, name: str) -> OwnPlace:
        user, asked = require_user(self, name), parse(Joining, self.body())
        if asked.auto_start:
            require_login_of(self, name)
        await join(self, user, asked)
        return OwnPlace(await place_of(self, user))


class LeaveHandler(JsonHandler):
    @operation("/users/{user}/waitlist/leave", "leaveLine", "Leave the line", OWNER, status=204)
    async def post(self, name: str) -> None:
        person = person_of(require_user(self, name))
        parts = await parts_of(self)
        await parts.waitlist_actions.leave(person)


class StartHandler(JsonHandler):
    @operation(
        "/users/{user}/waitlist/start",
        "startInPlace",
        "Start in the place that is held",
        OWNER_IN_PERSON,
        status=202,
        body=Starting,
        errors={
            409: "No place is held, the server runs and `replace` is not set, files would be "
            "lost and `lose_home` is false, or the start would be refused. Nothing was stopped."
        },
        notes="It does nothing while that start is under way, or its server runs.",
    )
    async def post(self, name: str) -> OwnPlace:
        user = require_login_of(self, name)
        await take_turn(self, user, parse(Starting, self.body()))
        return OwnPlace(await place_of(self, user))


class WholeLineHandler(JsonHandler):
    @operation("/waitlist", "listLine", "Those in line", DECIDERS)
    async def get(self) -> Waitlist:
        decider = await require_decider(self)
        return Waitlist(whole_line(await parts_of(self), decider))
