"""Groups that the catalog names and the hub lacks: a typo, or nobody of them has logged in yet."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from hubslice_config import Catalog

from ..answers.console import UnseenGroup
from .viewer import Viewer


def groups_named(catalog: Catalog) -> Iterator[tuple[str, str]]:
    """Each group, with the key that names it."""
    for name, template in catalog.templates.items():
        yield from ((group, f"templates.{name}.groups") for group in template.groups or ())
    yield from ((group, "quotas.groups") for group in catalog.quotas.groups)
    yield from ((team.group or name, f"teams.{name}") for name, team in catalog.teams.items())
    for name, rule in catalog.approvals.items():
        yield from ((group, f"approvals.{name}.groups") for group in rule.groups or ())
    yield from ((group, "pilot_groups") for group in catalog.pilot_groups)


def closest(group: str, known: Iterable[str]) -> str | None:
    """What a misspelt name may have meant."""
    names = {name.casefold(): name for name in known}
    return next((names[it] for it in get_close_matches(group.casefold(), names, 1, 0.75)), None)


async def unseen_groups(viewer: Viewer) -> list[UnseenGroup]:
    known = {name.casefold() for name in (await viewer.roster.groups()).values()}
    own = {f"teams.{name}" for name in viewer.team_names}
    unseen: dict[str, UnseenGroup] = {}
    for group, key in groups_named(viewer.parts.catalog):
        if group.casefold() not in known and (viewer.is_admin or key in own):
            entry = unseen.setdefault(group.casefold(), UnseenGroup(group, []))
            entry.named_in.append(key)
    return list(unseen.values())
