"""Who asks for an upgrade: with which team, and with which choices for a template."""

from collections.abc import Mapping
from typing import Any

from tornado import web

from hubslice_config import Catalog
from hubslice_config.profiles import adjustments

from ..hub.handlers import BaseHandler
from ..hub.people import person_of
from ..hub.servers import has_server
from ..kinds.notebook.menu import choices_in, chosen_profile
from ..kinds.notebook.offers import offers_for
from ..parts import Parts
from ..policy.grants import Wish
from ..policy.payers import choice_in_words, is_in_doubt, one_of
from ..policy.people import teams_of
from ..store.upgrade_requests import UpgradeRequest
from ..upgrades.requests import Asker
from .access import parts_of, spawner_of
from .status import run_of

Choices = tuple[tuple[str, str], ...]


def team_for(parts: Parts, spawner: Any, named: str | None) -> str | None:
    """The one named, or else the server's own. Of several teams, none is picked for them."""
    teams = teams_of(parts.catalog, person_of(spawner.user))
    if named and is_in_doubt(teams, named):
        raise web.HTTPError(400, "%s", f"You are not in {named!r:.80}. {choice_in_words(teams)}")
    run = run_of(parts, spawner)
    return one_of(teams, named, run.stamp.team if run else None, spawner.last_options.get("team"))


async def checked_choices(
    catalog: Catalog, spawner: Any, name: str, options: Mapping[str, Any]
) -> Choices:
    """Those of these options that the template offers. Refuses what its start would."""
    offers = await offers_for(spawner) if options else []
    profile = next((it.profile for it in offers if it.candidate.name == name), None)
    if profile is None:
        return ()
    template = catalog.templates.get(name)
    try:
        chosen_profile([profile], {**options, "profile": name})
        if template:
            adjustments(template, None, options, lambda _: [])
    except ValueError as error:
        raise web.HTTPError(400, "%s", f"{catalog.title_of(name)}: {error}") from None
    # A number in JSON comes as 10.0, and the picker's as "10".
    typed = {key: f"{it:.12g}" if isinstance(it, float) else it for key, it in options.items()}
    return adjustable(catalog, name, choices_in(profile, typed))


def adjustable(catalog: Catalog, name: str, options: Mapping[str, Any]) -> Choices:
    """Less the template's name, the team, and any size for which it has no range."""
    template, ignored = catalog.templates.get(name), {"profile", "team"}
    if template:
        sizes = {"cpu": template.cpu, "memory": template.memory}
        ignored |= {key for key, size in sizes.items() if not (size and size.max)}
    return tuple((key, str(value)) for key, value in options.items() if key not in ignored)


async def asker_of(spawner: Any, team: str | None, wish: Wish) -> Asker:
    """Their menu has the wish's template with the wish's choices."""
    offers = await offers_for(spawner, {wish.template: dict(wish.choices)})
    menu = {offer.candidate.name: offer.candidate for offer in offers}
    return Asker(person_of(spawner.user), team, spawner.name, spawner.pod_key, menu)


async def asker_behind(handler: BaseHandler, request: UpgradeRequest) -> Asker:
    """With the team that the request names, for as long as they are in it."""
    parts = await parts_of(handler)
    person = parts.people.with_account(request.account)
    if person is None:
        raise web.HTTPError(409, "The user who asked has been deleted.")
    user = handler.find_user(person.name)
    spawner = await spawner_of(user, request.server if has_server(user, request.server) else "")
    team = one_of(teams_of(parts.catalog, person), request.team)
    return await asker_of(spawner, team, request.wish)


async def restarter(handler: BaseHandler, request: UpgradeRequest, chosen: str | None) -> Asker:
    """With the request's team, or else the server's, or else the one that they have chosen."""
    parts, asker = await parts_of(handler), await asker_behind(handler, request)
    if asker.server_name != request.server:
        raise web.HTTPError(409, "The server that this was for has been removed.")
    if (wish := request.wish).choices:  # the catalog may have changed since
        spawner = await spawner_of(handler.find_user(asker.person.name), request.server)
        await checked_choices(parts.catalog, spawner, wish.template, dict(wish.choices))
    pod, teams = parts.upgrade_requests.running(asker), teams_of(parts.catalog, asker.person)
    return asker._replace(team=one_of(teams, request.team, pod.stamp.team if pod else None, chosen))
