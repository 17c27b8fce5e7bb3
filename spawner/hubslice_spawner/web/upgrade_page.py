"""The page on which someone asks for an upgrade, and follows their requests."""

import json
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from pydantic import Json
from tornado import web

from ..hub.people import person_of
from ..kinds.notebook.offers import offers_for
from ..parts import Parts
from ..policy.payers import choice_in_words
from ..policy.people import teams_of
from ..upgrades.wording import listed
from . import actions
from .access import parts_of, require_login_of, spawner_of
from .answers.choices import Choice
from .askers import Choices, checked_choices, team_for
from .forms import Fields, NewRequest, Options, message_of, parse
from .own_requests import own_requests, start_url
from .page_handler import PageHandler
from .picker import judge
from .upgrade_choices import upgrade_choices

_TEMPLATE = "template:"


class OwnPage(PageHandler):
    @property
    def owner(self) -> Any:
        return require_login_of(self, self.current_user.name)


class _Link(Fields):
    options: Json[Options]


class _Linked(NamedTuple):
    """The template that the page was opened on, and what was chosen for it in the picker."""

    template: str = ""
    choices: Choices = ()


class UpgradePage(OwnPage):
    @web.authenticated
    async def get(self) -> None:
        await self._show_form()

    async def _show_form(self, error: str = "") -> None:
        user, parts = self.owner, await parts_of(self)
        spawner = await spawner_of(user, self.get_argument("server", ""))
        typed = {name: self.get_argument(name) for name in self.request.arguments}
        wanted, team, linked = typed.get("what", ""), None, _Linked()
        try:
            team = team_for(parts, spawner, typed.get("team"))
        except web.HTTPError as fault:
            error = error or message_of(fault)
        try:
            linked = await self._linked(spawner)
        except web.HTTPError as fault:
            error, wanted = error or message_of(fault), _TEMPLATE
        chosen = {linked.template: dict(linked.choices)} if linked.template else {}
        choices = await upgrade_choices(parts, spawner, team, chosen)
        opened = _choice_for(wanted, choices)
        if wanted and not opened:
            error = error or await _why_not(parts, spawner, team, wanted, chosen)
        requests = await own_requests(self, user)
        here = {"server": spawner.name} | ({"team": team} if team and "team" in typed else {})
        for name, options in chosen.items():
            here |= {"what": f"{_TEMPLATE}{name}", "options": json.dumps(options)}
        await self.show(
            "upgrade",
            error=error,
            typed=typed,
            choices=[(_what(choice), choice) for choice in choices],
            opened=opened,
            must_choose=bool(wanted and not opened),
            linked=linked,
            here=urlencode(here),
            options_text=listed(linked.choices),
            teams=teams_of(parts.catalog, person_of(user)),
            team=team,
            server=spawner.name,
            after=requests[0].id if requests else 0,
            requests=requests,
            shows_all="all" in typed,
            start_url=partial(start_url, self),
        )

    async def _linked(self, spawner: Any) -> _Linked:
        """The form's address carries these along, whatever else is chosen in it for a while."""
        what = self.get_query_argument("what", "")
        text = self.get_query_argument("options", "") or "{}"
        if not what.startswith(_TEMPLATE):
            return _Linked()
        name, options = what.removeprefix(_TEMPLATE), parse(_Link, {"options": text}).options
        catalog = (await parts_of(self)).catalog
        return _Linked(name, await checked_choices(catalog, spawner, name, options))

    @web.authenticated
    async def post(self) -> None:
        """With `?preview`, the answer is one line that says what would happen."""
        user, previewing = self.owner, "preview" in self.request.query_arguments
        try:
            asked = parse(NewRequest, await self._request_fields())
            if previewing:
                self.finish({"message": (await actions.preview(self, user, asked)).message})
            else:
                await actions.ask(self, user, asked)
                kept = {"server": asked.server} | ({"team": asked.team} if asked.team else {})
                self.go_to(f"upgrade?{urlencode(kept)}")
        except web.HTTPError as error:
            if previewing:
                self.finish({"message": message_of(error)})
            else:
                self.set_status(error.status_code)
                await self._show_form(message_of(error))

    async def _request_fields(self) -> dict[str, Any]:
        """The form has the amounts of every choice, and `what` says which count."""
        fields = self.form()
        if not (what := fields.pop("what", "")):
            raise web.HTTPError(400, "Choose what you need.")
        typed = {name: fields.pop(name) for name in ("cpu", "memory", "amount") if name in fields}
        parts, spawner = (
            await parts_of(self),
            await spawner_of(self.owner, fields.get("server", "")),
        )
        team = team_for(parts, spawner, fields.get("team"))
        if what.startswith(_TEMPLATE):  # the request itself is told why a template will not do
            if not team and (teams := teams_of(parts.catalog, person_of(self.owner))):
                raise web.HTTPError(400, "%s", choice_in_words(teams))
            name, linked = what.removeprefix(_TEMPLATE), await self._linked(spawner)
            options = dict(linked.choices) if linked.template == name else {}
            return fields | {"template": name, "options": options}
        choices = await upgrade_choices(parts, spawner, team)
        choice = next((choice for choice in choices if _what(choice) == what), None)
        if choice is None:
            raise web.HTTPError(409, "That cannot be asked for now. Choose again.")
        amounts = {each.name: typed[each.name] for each in choice.amounts if each.name in typed}
        if choice.amounts and not amounts:
            raise web.HTTPError(400, "Say how much you need.")
        return fields | choice.fields | amounts


def _what(choice: Choice) -> str:
    """In the form and in links: `template:NAME`, `budget:NAME SCOPE`, `size` or `hours`."""
    if choice.kind == "budget":
        return f"budget:{choice.fields['budget']} {choice.fields['scope']}"
    return f"{_TEMPLATE}{choice.fields['template']}" if "template" in choice.fields else choice.kind


def _choice_for(wanted: str, choices: list[Choice]) -> Choice | None:
    """A notice's link names only a kind."""
    exact = (choice for choice in choices if _what(choice) == wanted)
    return next(exact, None) or next((it for it in choices if it.kind == wanted), None)


async def _why_not(
    parts: Parts, spawner: Any, team: str | None, wanted: str, chosen: dict[str, dict[str, str]]
) -> str:
    if not wanted.startswith(_TEMPLATE):
        return "What this link names cannot be asked for now."
    name = wanted.removeprefix(_TEMPLATE)
    offers = [it for it in await offers_for(spawner, chosen) if it.candidate.name == name]
    if not offers:
        return f"There is no template {name!r:.80} for you."
    if spawner.active:  # any other is on offer
        return f"Your server has {offers[0].title} already."
    _, [(offer, _, decision)] = await judge(parts, spawner, offers, team)
    if not decision.refused:
        return f"{offer.title} needs no request: you can start it."
    return f"A request for {offer.title} would not help. {decision.status}. {decision.reason}"


class OwnRequestForm(OwnPage):
    @web.authenticated
    async def post(self, request_id: str, action: str) -> None:
        act = actions.withdraw if action == "withdraw" else actions.dismiss
        await act(self, self.owner, request_id)
        kept = ("server", "team", "what", "options")  # so that the form opens as it did
        query = {name: value for name in kept if (value := self.get_query_argument(name, ""))}
        self.go_to(f"upgrade?{urlencode(query)}")
