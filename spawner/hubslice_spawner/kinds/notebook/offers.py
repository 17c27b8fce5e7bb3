"""A person's menu with each entry's pod worked out, as far as that goes without running hooks."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from markupsafe import Markup

from hubslice_config.profiles import Profile

from ...admission.sizing import Candidate
from .manifest import estimated_spec, scheduling_settings
from .menu import groups_named
from .profiles import ProfileSpawner

_MAX_MENUS = 256


class Offer(NamedTuple):
    """A profile on someone's menu, sized for a set of choices."""

    profile: Profile
    options: Mapping[str, Any]
    candidate: Candidate
    rendered: dict[Any, str]
    """Where the picker keeps this offer's card."""

    @property
    def title(self) -> str:
        """As plain text: a profile's name may hold HTML."""
        return Markup(self.profile["display_name"]).striptags()


async def offers_for(
    spawner: ProfileSpawner, choices: Mapping[str, Mapping[str, Any]] | None = None
) -> list[Offer]:
    """`choices` are user options by slug. The other profiles get their defaults."""
    offers = default_offers(spawner, await spawner.own_profiles())
    if not choices:
        return offers
    scratch = spawner.scratch_copy()
    return [
        _offer(scratch, offer.profile, options)
        if (options := choices.get(offer.candidate.name))
        else offer
        for offer in offers
    ]


def default_offers(spawner: ProfileSpawner, own: list[Profile]) -> list[Offer]:
    """People with the same settings share one menu, unless an override is a callable."""
    key = repr((_groups(spawner, own), own, spawner.group_overrides, scheduling_settings(spawner)))
    shared = spawner.hubslice.menus
    if key in shared:
        return shared[key]
    scratch = spawner.scratch_copy()
    offers = [_offer(scratch, profile, {}) for profile in scratch.initialized_menu(own)]
    if not scratch.called_an_override:
        if len(shared) >= _MAX_MENUS:
            del shared[next(iter(shared))]
        shared[key] = offers
    return offers


def _groups(spawner: ProfileSpawner, own: list[Profile]) -> list[str]:
    """Those that tell menus apart. Under a campus login, few people have all the same groups."""
    groups = sorted(group.name for group in spawner.user.groups)
    if spawner.group_overrides or not groups:
        return groups
    named = groups_named([*spawner.hubslice.profiles, *own])
    return [group for group in groups if group.casefold() in named]


def _offer(scratch: ProfileSpawner, profile: Profile, options: Mapping[str, Any]) -> Offer:
    spec = scratch.try_on(profile, options, estimated_spec)
    return Offer(profile, options, Candidate(profile["slug"], spec), {})
