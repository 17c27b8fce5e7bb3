"""What is said of each method of a route."""

from collections.abc import Mapping
from typing import NamedTuple

from jupyterhub.roles import get_default_roles

from ..forms import Fields


class Callers(NamedTuple):
    words: str
    scopes: list[list[str]]
    """Any one of these lists will do."""


ANYONE = Callers("Needs no credentials.", [])
OWNER = Callers(
    "For that user, and their notebook.",
    [["users:activity!user={user}"], ["servers!user={user}"]],
)
OWNER_IN_PERSON = Callers("For that user, but not their notebook.", [["servers!user={user}"]])
DECIDERS = Callers(
    "For admins, and within their own teams for the leads that the catalog names.",
    [["admin:servers"], ["servers!user={lead}"]],
)
ADMINS = Callers("For admins.", [["admin:servers"]])
FULL_ADMINS = Callers(
    "For those with every scope of the hub's admin role.",
    [role["scopes"] for role in get_default_roles() if role["name"] == "admin"],
)


class Operation(NamedTuple):
    route: str
    """The method and the path."""
    name: str
    summary: str
    callers: Callers
    answer: object = None
    status: int = 200
    query: type[Fields] | None = None
    body: type[Fields] | None = None
    errors: Mapping[int, str] = {}
    """Beyond those that follow from its callers, parameters and body."""
    notes: str = ""
    csv: bool = False
