"""A person as limits see them, and what the catalog says of them."""

from typing import NamedTuple

from hubslice_config import Catalog


class Person(NamedTuple):
    name: str
    account: str
    """Outlasts a rename, and differs for a new user who gets a deleted one's name and id."""
    groups: tuple[str, ...] = ()

    def is_in(self, *groups: str) -> bool:
        return any(own.casefold() == group.casefold() for own in self.groups for group in groups)


NOBODY = Person("", "")
"""Stands in where only a team's limits are wanted."""


def teams_of(catalog: Catalog, person: Person) -> list[str]:
    return [name for name, team in catalog.teams.items() if person.is_in(team.group or name)]


def is_enforced(catalog: Catalog, person: Person) -> bool:
    return catalog.mode == "enforce" or person.is_in(*catalog.pilot_groups)
