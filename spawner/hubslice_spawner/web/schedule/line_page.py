"""A person's own Waitlist page: their place, or the lines that they can join."""

import json
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from pydantic import Json
from tornado import web

from ...hub.people import person_of
from ...hub.servers import has_server, server_names, spawner_in_use
from ...kinds.notebook.offers import offers_for
from ...parts import Parts
from ...policy.decision import Decision, State
from ...policy.errors import Refused
from ...policy.payers import teams_to_choose_from
from ...policy.people import teams_of
from ...policy.words import exact_duration
from ..access import parts_of, require_login_of, spawner_of
from ..actions import refusals_as_http
from ..answers.schedule import Place
from ..banner import place_in_words
from ..forms import Lenient, Name, message_of, parse
from ..page_handler import PageHandler
from ..picker import judge
from ..sizes import size_label
from ..template_link import picker_url
from .waitlist import Choices, Joining, Starting, join, place_of, take_turn

_WAITABLE = (State.FULL, State.OVER_QUOTA)


class _Wanted(Lenient):
    """From the picker's link, or from a form that was refused."""

    template: Name = ""
    server: Name = ""
    team: Name = ""
    options: Json[Choices] | Choices = {}
    auto_start: bool = False

    @property
    def paying(self) -> str:
        return self.team or str(self.options.get("team") or "")

    @property
    def choices(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if value and name != "team"}

    def query(self) -> str:
        fields = self.model_dump(exclude_defaults=True)
        return urlencode(fields | ({"options": json.dumps(self.options)} if self.options else {}))


class _Line(NamedTuple):
    name: str
    title: str
    size: str
    decision: Decision
    options: str
    can_join: bool
    picker_url: str


class LinePage(PageHandler):
    @web.authenticated
    async def get(self) -> None:
        await self._show(self.query(_Wanted))

    @web.authenticated
    async def post(self) -> None:
        user, fields = require_login_of(self, self.current_user.name), self.form()
        action, wanted = fields.pop("action", "join"), parse(_Wanted, fields)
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

    async def _show(self, asked: _Wanted, error: str = "") -> None:
        user, parts = require_login_of(self, self.current_user.name), await parts_of(self)
        place, person = await place_of(self, user), person_of(user)
        wanted = self._with_what_is_known(parts, user, place, asked)
        name = place.server if place else wanted.server
        spawner, begun = spawner_in_use(user, name), "begun" in self.request.query_arguments
        if begun and spawner and (spawner.pending == "spawn" or (spawner.ready and not place)):
            self.redirect(self._pending_url(user, name))
            return
        notice = parts.waitlist_notices.notice_of(person.account)
        # The place itself shows an offer, and why it lies dormant.
        is_shown = notice and (notice.kind != "offer" or begun) and notice.code != "dormant"
        running, served = (
            spawner and spawner.active,
            parts.waitlist_notices.served_with(person.account),
        )
        is_elsewhere = place and (place.template, place.server) != (wanted.template, wanted.server)
        offers_lines = not place or (
            wanted.template and is_elsewhere and place.status != "starting"
        )
        await self.show(
            "line",
            error=error,
            place=place,
            tab_title=place_in_words(parts, person.account)[1],
            live_query=asked.query() + "&begun" * begun,
            begun=begun,
            notice=notice and is_shown and notice.message,
            served=None if place else served,
            wanted=wanted,
            server=name,
            servers=server_names(user),
            running=running,
            pending_url=lambda server: self._pending_url(user, server),
            picker_url=picker_url(self.hub.base_url, user, name, {}),
            teams=teams_of(parts.catalog, person),
            must_choose=place and teams_to_choose_from(parts.catalog, person, place.team),
            hold=exact_duration(parts.catalog.waitlist.hold_minutes * 60),
            **(await self._lines(parts, user, wanted, bool(place)) if offers_lines else {}),
            **(
                await _replacement(parts, user)
                if place and place.status == "held" and running
                else {}
            ),
        )

    def _with_what_is_known(
        self, parts: Parts, user: Any, place: Place | None, asked: _Wanted
    ) -> _Wanted:
        """A place that they have just lost can be taken up again as it was."""
        if asked.template:
            return asked
        lost = None if place else parts.waitlist_notices.lost_place(person_of(user).account)
        names_server = "server" in self.request.arguments
        if (
            lost
            and has_server(user, lost[0].name)
            and (not names_server or asked.server == lost[0].name)
        ):
            options = user.spawner.hubslice.retired_names.options(lost[1])
            return _Wanted(template=options.pop("profile"), server=lost[0].name, options=options)
        return asked if has_server(user, asked.server) else _Wanted()

    async def _lines(
        self, parts: Parts, user: Any, wanted: _Wanted, only_wanted: bool
    ) -> dict[str, Any]:
        # A server that joining would add has the same menu as the default one, and nothing to stop.
        exists = has_server(user, wanted.server)
        spawner = await spawner_of(user, wanted.server if exists else "")
        offers = await offers_for(spawner, {wanted.template: wanted.choices})
        quota, judged = await judge(parts, spawner, offers, wanted.paying, in_line=exists)
        pod = parts.pods.by_key.get(spawner.pod_key) if exists and spawner.active else None
        lines: list[_Line] = []
        for offer, size, decision in judged:
            name = offer.candidate.name
            is_wanted, is_full = (
                name == wanted.template,
                decision.free == 0 and decision.state in _WAITABLE,
            )
            if (pod and pod.stamp.template == name) or not (
                is_wanted or (is_full and not only_wanted)
            ):
                continue
            choices = wanted.choices if is_wanted else {}
            # For a server that runs, the line is also the way into a place that is free.
            is_free = decision.state is State.AVAILABLE and bool(pod or only_wanted)
            options = choices | {"profile": name, "team": next(iter(quota.teams), None)}
            line = _Line(
                name=name,
                title=offer.title,
                size=size_label(size).summary,
                decision=decision,
                options=json.dumps(choices),
                can_join=is_free or bool(decision.position and decision.state is State.FULL),
                picker_url=""
                if pod
                else picker_url(self.hub.base_url, user, wanted.server, options),
            )
            lines.insert(0 if is_wanted else len(lines), line)
        return {"lines": lines, "paying": quota.teams}

    def _pending_url(self, user: Any, server: str) -> str:
        """It leads on to the server, once that is ready."""
        path = f"{user.escaped_name}/{quote(server, safe='')}".rstrip("/")
        return f"{self.hub.base_url}spawn-pending/{path}"


async def _replacement(parts: Parts, user: Any) -> dict[str, Any]:
    """What stopping their server for the held place would come to."""
    person = person_of(user)
    if (number := parts.waitlist.number_of(person.account)) is None:
        return {}
    try:
        return {"plan": await parts.waitlist_actions.plan(person, parts.waitlist.entries[number])}
    except Refused as refusal:
        return {"problem": str(refusal)}
