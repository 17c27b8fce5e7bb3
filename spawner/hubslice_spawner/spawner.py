"""The spawner class that the hub is given."""

from collections.abc import AsyncIterator
from typing import Any

from markupsafe import Markup
from traitlets import default

from .app import HubSlice
from .hub.spawner import maybe_future
from .kinds.notebook.spawner import NotebookSpawner
from .web.assets import static_url
from .web.banner import render_banner
from .web.frame import navigation_for
from .web.picker import render_picker, render_team_choice
from .web.picker_choices import picker_url


class HubSliceSpawner(NotebookSpawner):
    """KubeSpawner with templates, quotas and a live picker. All of its settings still apply."""

    hubslice: HubSlice

    @default("options_form")
    def _default_options_form(self) -> Any:
        if self.profile_form_template or self.additional_profile_form_template_paths:
            return type(self).render_stock_form
        return render_picker

    async def get_options_form(self) -> str:
        """A hub's own form gains the choice of a team, which the picker has in its place."""
        is_ours = self.options_form in (render_picker, type(self).render_stock_form)
        if is_ours and not (self.hubslice.profiles or self.profile_list):  # an edit may add some
            return await render_team_choice(self)
        form = await super().get_options_form() or ""
        return form if self.options_form is render_picker else await render_team_choice(self) + form

    def run_options_from_form(self, form_data: dict[str, list[str]]) -> Any:
        options, team = super().run_options_from_form(form_data), form_data.get("team", [""])[0]
        if not (team and self.hubslice.catalog.teams):
            return options

        async def with_team() -> dict[str, Any]:
            return dict(await maybe_future(options) or {}) | {"team": team}

        return with_team()

    def navigation(self, is_admin: bool) -> dict[str, str]:
        """For the hub's navigation bar: our pages that are this person's to see, with labels."""
        parts = self.hubslice.open_parts
        return navigation_for(parts, self.user.name, is_admin) if parts else {}

    def alerts(self) -> list[str]:
        """For an admin's home page."""
        parts = self.hubslice.open_parts
        return list(parts.alerts.by_topic.values()) if parts else []

    async def banner(self) -> Markup:
        """For the hub's pages, whose templates await it."""
        parts = self.hubslice.open_parts
        return await render_banner(parts, self) if parts else Markup()

    def retry_url(self) -> str:
        """For the hub's pages: the picker, on the choices of a start that failed."""
        # A hub's own options may be secret, and the picker remembers a profile's others itself.
        last, shown = self.last_options, ("profile", "team", "cpu", "memory", "image")
        return picker_url(self, self.name, {name: last[name] for name in shown if name in last})

    def asset(self, name: str) -> str:
        """For the hub's pages: the address of one of our static files."""
        return static_url(self.hub.base_url, name)

    @default("apply_user_options")
    def _default_apply_user_options(self) -> Any:
        """`load_user_options` applies them. Left unset, the hub would log that nothing did."""
        return lambda spawner, user_options: None

    async def progress(self) -> AsyncIterator[dict[str, Any]]:
        async for event in self.start_progress.follow():
            yield event
