"""Has KubeSpawner load templates as profiles, and tries profiles on to see what pod each makes."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar

import traitlets
from kubespawner import KubeSpawner

from hubslice_config.profiles import TEMPLATE_KEY, Profile, adjustments

from ...cluster.estimate import PodEstimate
from ...hub.spawner import HubSpawner, maybe_future
from ...pacing import in_turns
from .context import SpawnerContext
from .manifest import as_list, estimate_of
from .menu import choices_in, chosen_profile, drop_unused_fields, menu, slug_of
from .refusals import BadChoice, StartError

T = TypeVar("T")

_ABSENT = object()


class ProfileSpawner(HubSpawner):
    hubslice: SpawnerContext = traitlets.Any(help="Set by `configure`.").tag(config=True)  # type: ignore[assignment]
    user_options: dict[str, Any]

    loaded_profile = ""
    loaded_choices: dict[str, Any] = {}
    last_own_profiles: list[Profile] = []
    called_an_override = False
    _loaded_options: dict[str, Any] | None = None
    _before_profile: dict[str, Any] = {}
    _loading = False

    @property
    def last_options(self) -> dict[str, Any]:
        """A template or a team may have been renamed since they were saved."""
        return self.hubslice.retired_names.options(self.user_options or {})

    async def load_user_options(self) -> None:
        if (present := self.last_options) != (self.user_options or {}):
            # One of the hub's own profiles may bear the template's former name.
            is_own = self.user_options.get("profile") in [*map(slug_of, await self.own_profiles())]
            kept = {"profile": self.user_options["profile"]} if is_own else {}
            self.user_options = present | kept
        if self._loaded_options not in (None, self.user_options):
            self._forget_profile()
        self._loaded_options = dict(self.user_options)
        self._loading = True
        try:
            await super().load_user_options()
        except BadChoice as error:
            raise StartError(400, str(error)) from None
        finally:
            self._loading = False

    def clear_state(self) -> None:
        self._forget_profile()
        super().clear_state()

    def _get_initialized_profile_list(self, profile_list: list[Profile]) -> list[Profile]:
        self.last_own_profiles = profile_list
        hubslice, groups = self.hubslice, [group.name for group in self.user.groups]
        allowed = menu(hubslice.catalog, hubslice.profiles, profile_list or [], groups)
        # KubeSpawner would start an empty list with the hub's base settings.
        if self._loading and not allowed and (hubslice.profiles or profile_list):
            raise StartError(403, "No template is open to you. Ask an admin for access.")
        return list(super()._get_initialized_profile_list(allowed))

    def _validate_user_options(self, profile_list: list[Profile]) -> None:
        if not profile_list:
            return
        given = self.user_options
        profile = chosen_profile(profile_list, given)
        # KubeSpawner checks free text only where the profile is named.
        self.user_options = given | {"profile": profile["slug"]}
        try:
            super()._validate_user_options(profile_list)
        except ValueError as error:
            raise BadChoice(str(error)) from None
        finally:
            self.user_options = given

    def _load_profile(self, slug: str | None, profile_list: list[Profile]) -> None:
        profile = self._get_profile(slug, profile_list)
        self.loaded_profile = profile["slug"]
        self.loaded_choices = choices_in(profile, self.user_options)
        catalog = self.hubslice.catalog
        try:
            super()._load_profile(slug, profile_list)
            if template := catalog.templates.get(profile.get(TEMPLATE_KEY, "")):
                pool, current = catalog.pool_of(template), lambda name: as_list(getattr(self, name))
                self._apply_overrides(adjustments(template, pool, self.user_options, current))
        except ValueError as error:
            raise BadChoice(f"{profile['slug']}: {error}") from error

    def _apply_overrides(self, spawner_override: dict[str, Any]) -> None:
        if self._loading:
            for name in spawner_override:
                self._remember(name)
        self.called_an_override |= any(map(callable, spawner_override.values()))
        super()._apply_overrides(spawner_override)

    def override_for_this_start(self, settings: Mapping[str, Any]) -> None:
        for name, value in settings.items():
            self._remember(name)
            setattr(self, name, value)

    def _remember(self, name: str) -> None:
        """Keep a setting as it is now. Overrides change dicts in place, so they get a copy."""
        if name not in self._before_profile:
            value = getattr(self, name, _ABSENT)
            self._before_profile = self._before_profile | {name: value}
            if isinstance(value, dict):
                setattr(self, name, _copy_dicts(value))

    def _forget_profile(self) -> None:
        for name, value in self._before_profile.items():
            if value is _ABSENT:
                self.__dict__.pop(name, None)
            else:
                setattr(self, name, value)
        self._before_profile, self._loaded_options = {}, None
        self.loaded_profile, self.loaded_choices = "", {}

    def _options_from_form(self, formdata: dict[str, list[str]]) -> dict[str, Any]:
        fields = {
            name: values for name, values in formdata.items() if name not in ("_xsrf", "team")
        }
        team = {"team": formdata["team"][0]} if any(formdata.get("team", ())) else {}
        return drop_unused_fields(super()._options_from_form(fields)) | team

    async def was_started_with(self, formdata: dict[str, list[str]]) -> bool:
        try:  # on a copy, since a hub's own function may change the spawner
            asked = await maybe_future(self.scratch_copy().run_options_from_form(formdata))
        except Exception:  # a form that would be refused has started nothing
            return False
        started = self.last_options
        return all(str(started.get(name)) == str(it) for name, it in (asked or {}).items())

    # Estimates, for the picker

    async def own_profiles(self) -> list[Profile]:
        source = self.profile_list
        return as_list(await maybe_future(source(self)) if callable(source) else source) or []

    async def render_stock_form(self) -> str:
        return str(self._render_options_form(await self.own_profiles()))

    def choices_in_form(self, formdata: dict[str, list[str]]) -> dict[str, dict[str, Any]]:
        """The options of each profile that a form's fields speak of."""
        return {
            slug: self._options_from_form(formdata | {"profile": [slug]})
            for slug in formdata.get("profile", ())
        }

    def initialized_menu(self, own: list[Profile]) -> list[Profile]:
        return self._get_initialized_profile_list(own)

    def scratch_copy(self) -> Self:
        """A copy to try profiles on, with no profile loaded."""
        scratch = copy.copy(self)
        scratch._loading = scratch.called_an_override = False
        scratch._forget_profile()
        return scratch

    def estimate(self, own: list[Profile], options: Mapping[str, Any]) -> PodEstimate | None:
        """Raises ValueError for what is not on the menu. None if only its start can size it."""
        scratch = self.scratch_copy()
        profile = chosen_profile(scratch.initialized_menu(own), options)
        return scratch.try_on(profile, options, estimate_of)

    async def estimate_templates(self) -> dict[str, PodEstimate | None]:
        """Each with its default choices, whoever may see it."""
        scratch = self.scratch_copy()
        profiles = super()._get_initialized_profile_list(self.hubslice.profiles)
        return {it["slug"]: scratch.try_on(it, {}, estimate_of) async for it in in_turns(profiles)}

    def try_on(
        self, profile: Profile, options: Mapping[str, Any], read: Callable[[KubeSpawner], T]
    ) -> T | None:
        groups = {group.name for group in self.user.groups}
        self.user_options, self._loading = dict(options), True
        try:
            for override in as_list({} if callable(self.group_overrides) else self.group_overrides):
                if groups.intersection(override["groups"]):
                    self._apply_overrides(override["spawner_override"])
            self._load_profile(profile["slug"], [_copy_dicts(profile)])
            return read(self)
        except Exception as error:  # such as an override that needs what a hook sets up
            self.log.debug("Cannot size profile %s before its start: %s", profile["slug"], error)
            return None
        finally:
            self._forget_profile()


def _copy_dicts(value: dict[Any, Any]) -> dict[Any, Any]:
    """Not `deepcopy`, which would also copy the owners of any callables."""
    return {
        key: _copy_dicts(item) if isinstance(item, dict) else item for key, item in value.items()
    }
