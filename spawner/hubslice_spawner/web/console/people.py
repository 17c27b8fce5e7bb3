"""People and teams against their limits, with their requests and grants."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

from msgspec.structs import asdict

from hubslice_config.charges import Charge

from ...hub.people import id_in
from ...pacing import in_turns
from ...policy.grants import Grant
from ...policy.people import NOBODY, Person, teams_of
from ...policy.quota import Limit
from ...policy.stamp import account_scope, team_scope
from ...store.upgrade_requests import UpgradeRequest
from ...upgrades.deciders import Decider
from ..answers import console as answers
from ..forms import Name
from ..models import limit_model
from ..request_models import grant_model, wish_model
from ..sizes import as_a_lead_sees, meter
from .groups import unseen_groups
from .listing import SortedListing
from .viewer import Viewer


class PeopleQuery(SortedListing):
    sort: Literal["gpus", "cpu", "memory", "servers", "name"] = "gpus"
    team: Name = ""


async def list_people(viewer: Viewer, query: PeopleQuery) -> answers.People:
    """Only those on the page have their limits worked out, since a budget is a query."""
    narrowed = viewer.narrowed_to(query.team)
    if narrowed.is_admin:
        names = await viewer.roster.users()
    else:
        names = await viewer.roster.members(narrowed.groups)
    if query.search:
        names = {key: name async for key, name in in_turns(names.items()) if query.finds(name)}
    ids = sorted(names, key=names.__getitem__, reverse=query.sort == "name" and query.descends)
    if query.sort != "name":
        held = await _held_by_id(narrowed, query.sort)
        holders = query.sorted((key for key in ids if key in held), held.__getitem__)
        others = [key for key in ids if key not in held]
        ids = holders + others if query.descends else others + holders

    people = viewer.roster.people(query.page_of(ids))
    inbox = _inbox_of(viewer)
    models = [await _person_model(narrowed, person, inbox) async for person in in_turns(people)]
    return answers.People(*query.extent(ids), models, await unseen_groups(viewer))


async def list_teams(viewer: Viewer, query: PeopleQuery) -> answers.Teams:
    parts, names = viewer.parts, viewer.narrowed_to(query.team).team_names

    def value_of(name: str) -> str | float:
        held = parts.holdings.total(team_scope(name))
        return name.casefold() if query.sort == "name" else float(held.get(query.sort, 0))

    found = query.sorted(sorted(filter(query.finds, names)), value_of)
    inbox, listed = _inbox_of(viewer), query.page_of(found)
    models = [await _team_model(viewer, name, inbox) async for name in in_turns(listed)]
    return answers.Teams(*query.extent(found), [model for model in models if model])


def _inbox_of(viewer: Viewer) -> set[int]:
    return {it.id for it in viewer.parts.deciders.inbox(Decider(viewer.name, viewer.teams))}


async def _held_by_id(viewer: Viewer, resource: str) -> dict[int, float]:
    held: dict[int, float] = {}
    async for server in in_turns(viewer.parts.pods.by_key.values()):
        stamp = server.stamp
        if viewer.sees(stamp.team) and not server.finished:
            key = id_in(stamp.account)
            held[key] = held.get(key, 0) + float(stamp.charge[resource])
    return held


async def _person_model(viewer: Viewer, person: Person, inbox: set[int]) -> answers.Person:
    parts = viewer.parts
    payers = await parts.quotas.payers(person, teams_of(parts.catalog, person))
    quota, stamps = parts.quotas.status(payers), parts.holdings.of(account_scope(person.account))
    waiting = [r for r in parts.request_table.pending.values() if r.account == person.account]
    grants = [
        grant
        for grant in parts.grants.of(payers.person, payers.teams, payers.now).values()
        if _shows_by_person(viewer, grant)
    ]
    return answers.Person(
        name=person.name,
        teams=[team for team in payers.teams if viewer.sees(team)],
        enforced=quota.enforced,
        held=_held([stamp.charge for stamp in stamps.values() if viewer.sees(stamp.team)]),
        limits=_limits(viewer, [limit for limit in quota.limits if not limit.team]),
        requests=[_waiting(viewer, r, inbox) for r in waiting if viewer.sees(r.team)],
        grants=[grant_model(grant, parts, person) for grant in grants],
    )


def _shows_by_person(viewer: Viewer, grant: Grant) -> bool:
    """A team's is in the team's row. A group's would tell a lead where else the person belongs."""
    kind, _, name = grant.holder.partition(":")
    if kind == "group":
        return viewer.is_admin or name in map(str.casefold, viewer.groups)
    return kind == "account" and (grant.team is None or viewer.sees(grant.team))


async def _team_model(viewer: Viewer, name: str, inbox: set[int]) -> answers.Team | None:
    parts, scope = viewer.parts, team_scope(name)
    payers = await parts.quotas.payers(NOBODY, [name])
    if (team := parts.catalog.teams.get(name)) is None:
        return None  # the catalog changed meanwhile
    waiting = [request for request in parts.request_table.pending.values() if request.team == name]
    return answers.Team(
        name=name,
        group=team.group or name,
        leads=list(team.leads),
        cost_center=team.cost_center,
        held=_held([parts.holdings.total(scope)]),
        limits=_limits(
            viewer, [limit for limit in parts.quotas.status(payers).limits if limit.team]
        ),
        requests=[_waiting(viewer, request, inbox) for request in waiting],
        grants=[
            grant_model(grant, parts)
            for grant in parts.grants.of(payers.person, payers.teams, payers.now).values()
        ],
    )


def _held(charges: Sequence[Charge]) -> answers.Held:
    def total(resource: str) -> Fraction:
        return Fraction(sum(charge.get(resource, 0) for charge in charges))

    return answers.Held(total("gpus"), total("cpu"), total("memory"), int(total("servers")))


def _limits(viewer: Viewer, limits: Sequence[Limit]) -> list[answers.Meter]:
    catalog, now = viewer.parts.catalog, viewer.parts.clock()
    limits = limits if viewer.is_admin else as_a_lead_sees(limits, viewer.groups)
    return [
        answers.Meter(**asdict(limit_model(limit, catalog)) | asdict(meter(limit, now, catalog)))
        for limit in limits
        if limit.limit is not None
    ]


def _waiting(viewer: Viewer, request: UpgradeRequest, inbox: set[int]) -> answers.WaitingRequest:
    wish = wish_model(request.id, request.wish, viewer.parts.catalog)
    return answers.WaitingRequest(
        **asdict(wish), user=request.user_name, may_decide=request.id in inbox
    )
