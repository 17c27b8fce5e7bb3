"""Which team pays for a start."""

from collections.abc import Mapping
from typing import Any

from hubslice_config import Catalog

from .errors import Refused
from .people import Person, is_enforced, teams_of


def is_in_doubt(teams: list[str], named: object) -> bool:
    """A saved choice may name a team that the person has left since."""
    return len(teams) > 1 and named not in teams


def one_of(teams: list[str], *named: object) -> str | None:
    """Their only one, or else the first that is named. Of several, none is picked for them."""
    return teams[0] if len(teams) == 1 else next((str(it) for it in named if it in teams), None)


def teams_to_choose_from(catalog: Catalog, person: Person, named: object) -> list[str]:
    """Empty unless a start that names this team would be refused for it."""
    teams = teams_of(catalog, person)
    return teams if is_in_doubt(teams, named) and is_enforced(catalog, person) else []


def choice_in_words(teams: list[str]) -> str:
    return f"You are in several teams. Choose the one that pays: {', '.join(teams)}."


def with_paying_team(
    catalog: Catalog, person: Person, options: Mapping[str, Any]
) -> dict[str, Any]:
    """With the team named, if they have one. Raises Refused if they must choose."""
    teams, named = teams_of(catalog, person), options.get("team")
    if choices := teams_to_choose_from(catalog, person, named):
        raise Refused(409, choice_in_words(choices))
    rest = {name: value for name, value in options.items() if name != "team"}
    return rest | {"team": paying} if (paying := one_of(teams, named)) else rest


def team_named_in(options: Mapping[str, Any]) -> list[str]:
    return [options["team"]] if options.get("team") else []
