"""A person's own Waitlist page: their place, or the lines that they can join."""

from functools import partial
from typing import Any
from urllib.parse import urlencode

from tornado import web

from ...hub.people import person_of
from ...hub.servers import pending_url, server_names, spawner_in_use
from ...parts import Parts
from ...policy.errors import Refused
from ...policy.payers import teams_to_choose_from
from ...policy.people import teams_of
from ...policy.words import exact_duration
from ..access import parts_of, require_login_of, spawner_of
from ..actions import refusals_as_http
from ..answers.schedule import Place
from ..askers import checked_choices
from ..banner import place_in_words
from ..forms import message_of, parse
from ..page_handler import PageHandler
from ..picker_choices import picker_url
from ..restart_page import sizes_waiting
from .lines import LineQuery, Lines, lines_for, with_lost_place
from .waitlist import Joining, Starting, join, place_of, take_turn


class LinePage(PageHandler):
    @web.authenticated
    async def get(self) -> None:
        asked = self.query(LineQuery)
        if self.get_query_argument("server", None) == "":
            asked.server = ""  # the default one, as against none in particular
        try:
            catalog, spawner = (
                (await parts_of(self)).catalog,
                await spawner_of(self.current_user, ""),
            )
            await checked_choices(catalog, spawner, asked.template, asked.choices)
        except web.HTTPError as error:
            await self._show(asked.model_copy(update={"options": {}}), message_of(error))
        else:
            await self._show(asked)

    @web.authenticated
    async def post(self) -> None:
        user, fields = require_login_of(self, self.current_user.name), self.form()
        action, wanted = fields.pop("action", "join"), parse(LineQuery, fields)
        actions, person = (await parts_of(self)).waitlist_actions, person_of(user)
        try:
            if action == "start":
                asked = {name: name in fields for name in ("replace", "lose_home")}
                await take_turn(self, user, parse(Starting, asked | {"team": fields.get("team")}))
            elif action == "team":
                with refusals_as_http():
                    await actions.choose_team(person, wanted.team)
            elif action == "leave":
                await actions.leave(person)
            else:
                await join(self, user, parse(Joining, fields))
        except web.HTTPError as error:
            self.set_status(error.status_code)
            await self._show(wanted, message_of(error))
        else:
            query = urlencode({"server": wanted.server})
            self.go_to(f"line?{query}{'&begun' * (action == 'start')}")

    async def _show(self, asked: LineQuery, error: str = "") -> None:
        user, parts = require_login_of(self, self.current_user.name), await parts_of(self)
        place, person = await place_of(self, user), person_of(user)
        wanted = asked if place else with_lost_place(parts, user, asked)
        name = place.server if place else wanted.server
        spawner, begun = spawner_in_use(user, name), "begun" in self.request.query_arguments
        link_to_start = partial(pending_url, self.hub.base_url, user)
        if begun and spawner and (spawner.pending == "spawn" or (spawner.ready and not place)):
            self.redirect(link_to_start(name))
            return
        notice = parts.waitlist_notices.notice_of(person.account)
        # The place itself shows an offer, and why it lies dormant.
        is_shown = notice and (notice.kind != "offer" or begun) and notice.code != "dormant"
        running = bool(spawner and spawner.active)
        replaces = place and place.status == "held" and running
        await self.show(
            "line",
            error=error,
            place=place,
            tab_title=place_in_words(parts, person.account)[1],
            live_query=asked.query() + "&begun" * begun,
            begun=begun,
            notice=notice and is_shown and notice.message,
            served=None if place else parts.waitlist_notices.served_with(person.account),
            wanted=wanted,
            server=name,
            servers=server_names(user),
            running=running,
            pending_url=link_to_start,
            picker_url=picker_url(user.spawner, name, {}),
            teams=teams_of(parts.catalog, person),
            must_choose=place and teams_to_choose_from(parts.catalog, person, place.team),
            hold=exact_duration(parts.catalog.waitlist.hold_minutes * 60),
            **(await _lines(parts, user, wanted, place))._asdict(),
            **(await _replacement(parts, user) if replaces else {}),
        )


async def _lines(parts: Parts, user: Any, wanted: LineQuery, place: Place | None) -> Lines:
    if place and (entry := parts.waitlist.entry_of(person_of(user).account)):
        is_change = wanted.template and wanted.differs_from(entry)
        if not is_change or place.status == "starting":
            return Lines()
    return await lines_for(parts, user, wanted, has_place=bool(place))


async def _replacement(parts: Parts, user: Any) -> dict[str, Any]:
    """What stopping their server for the held place would come to."""
    person = person_of(user)
    if (entry := parts.waitlist.entry_of(person.account)) is None:
        return {}
    try:
        plan = await parts.waitlist_actions.plan(person, entry)
    except Refused as refusal:
        return {"problem": str(refusal)}
    return {"plan": plan, "waiting": sizes_waiting(parts, plan.restart.old_run)}
