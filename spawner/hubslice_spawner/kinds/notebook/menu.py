"""Which profiles and choices one person may use: the catalog's templates and the hub's own."""

from collections.abc import Iterable, Mapping
from typing import Any

from kubespawner.spawner import slugify

from hubslice_config import Catalog
from hubslice_config.profiles import TEMPLATE_KEY, Profile

from ...policy.payers import is_in_doubt, one_of
from .refusals import BadChoice, StartError

_LONGEST_CHOICE = 1000


def menu(
    catalog: Catalog, templates: list[Profile], own: list[Profile], groups: Iterable[str]
) -> list[Profile]:
    """A template takes the place of a profile with the same slug."""
    member_of = {group.casefold() for group in groups}
    own = [profile for profile in own if slug_of(profile) not in catalog.templates]
    allowed = (_allowed_part(profile, member_of) for profile in templates + own)
    profiles = [profile for profile in allowed if profile]
    if profiles and not any(profile.get("default") for profile in profiles):
        # The hub's first profile stays the default when a catalog is added.
        def unsuitability(index: int) -> tuple[bool, bool]:
            template = catalog.templates.get(profiles[index].get(TEMPLATE_KEY, ""))
            return template is not None, bool(template and template.on_request)

        first = min(range(len(profiles)), key=unsuitability)
        profiles[first] = profiles[first] | {"default": True}
    return profiles


def groups_named(profiles: Iterable[Profile]) -> set[str]:
    """In lower case. No other group has a bearing on the menu."""
    named: set[str] = set()
    for profile in profiles:
        named.update(_groups_of(profile))
        for option in profile.get("profile_options", {}).values():
            for entry in (option.get("unlisted_choice", {}), *option.get("choices", {}).values()):
                named.update(_groups_of(entry))
    return named


def _groups_of(entry: Mapping[str, Any]) -> list[str]:
    groups = entry.get("allowed_groups") or ()
    return [str(name).casefold() for name in ([groups] if isinstance(groups, str) else groups)]


def slug_of(profile: Profile) -> str:
    return str(profile.get("slug") or slugify(profile["display_name"]))


def _allowed_part(profile: Profile, member_of: set[str]) -> Profile | None:
    def allowed(entry: Mapping[str, Any]) -> bool:
        return entry.get("allowed_groups") is None or not member_of.isdisjoint(_groups_of(entry))

    if not allowed(profile):
        return None
    options = {}
    for name, option in profile.get("profile_options", {}).items():
        choices = {key: c for key, c in option.get("choices", {}).items() if allowed(c)}
        unlisted = option.get("unlisted_choice", {})
        if not allowed(unlisted):
            unlisted = {}
        if option.get("choices") and not choices and not unlisted.get("enabled"):
            return None
        options[name] = option | {"choices": choices, "unlisted_choice": unlisted}
    return profile | {"profile_options": options} if options else profile


def chosen_profile(profiles: list[Profile], options: Mapping[str, Any]) -> Profile:
    """Raises BadChoice for a profile or a choice that is not on the menu."""
    slug = options.get("profile")
    matches = (p for p in profiles if (p["slug"] == slug if slug else p.get("default")))
    profile = next(matches, None)
    if profile is None:
        offered = ", ".join(p["slug"] for p in profiles)
        raise BadChoice(f"There is no template {slug!r:.80} for you. Choose from: {offered}.")
    for name, option in profile.get("profile_options", {}).items():
        choice, typed = options.get(name), options.get(f"{name}--unlisted-choice")
        if typed and not isinstance(typed, str):
            raise BadChoice(f"The {name} must be text.")
        if choice and not typed and choice not in list(option["choices"]):
            offered = ", ".join(map(str, option["choices"]))
            raise BadChoice(f"There is no {name} {choice!r:.80} for you. Choose from: {offered}.")
    return profile


def choices_in(profile: Profile, options: Mapping[str, Any]) -> dict[str, Any]:
    """Only those that the profile offers, since a start's other options may hold anything."""
    listed = profile.get("profile_options", {})
    names = ("cpu", "memory", *listed, *(f"{name}--unlisted-choice" for name in listed))
    chosen = {name: str(options[name])[:_LONGEST_CHOICE] for name in names if options.get(name)}
    return {"profile": profile["slug"]} | {k: v for k, v in chosen.items() if v.isprintable()}


def paying_team(teams: list[str], named: object, insist: bool) -> list[str]:
    """The one team that pays, or none. Without `insist`, none where they must choose."""
    if insist and is_in_doubt(teams, named):
        problem = f"You are not in team {named!r:.80}" if named else "You are in several teams"
        raise StartError(400, f"{problem}. Choose the one that pays: {', '.join(teams)}.")
    return [paying] if (paying := one_of(teams, named)) else []


def drop_unused_fields(options: dict[str, Any]) -> dict[str, Any]:
    """Without JavaScript, a form sends both an option's list and its free text."""
    for key in [key for key in options if key.endswith("--unlisted-choice")]:
        name = key.removesuffix("--unlisted-choice")
        if options.get(name) == "unlisted-choice" and options[key]:
            del options[name]
        elif name in options:
            del options[key]
    return options
