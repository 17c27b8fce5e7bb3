"""The spawner class that the hub is given."""

from collections.abc import AsyncIterator
from typing import Any

from traitlets import default

from ..store.journal import Notice
from ..upgrading.desk import Decider
from ..web.notices import current_notices
from ..web.picker import render_picker, render_team_choice
from .seams import KubeSpawnerSeams


class HubSliceSpawner(KubeSpawnerSeams):
    """KubeSpawner with templates, quotas and a live picker. All of its settings still apply."""

    @default("options_form")
    def _default_options_form(self) -> Any:
        if not (self.hubslice.profiles or self.profile_list):
            return render_team_choice if self.hubslice.catalog.teams else ""
        if self.profile_form_template or self.additional_profile_form_template_paths:
            return _render_own_form
        return render_picker

    def navigation(self, is_admin: bool) -> dict[str, str]:
        """For the hub's navigation bar: our pages that are this person's to see, with labels."""
        if self.hubslice.open_gate is None:
            return {}
        desk, pages = self.hubslice.desk, {"upgrade": "Upgrade"}
        if (teams := None if is_admin else desk.teams_led_by(self.user.name)) != []:
            waiting = len(desk.inbox(Decider(self.user.name, teams)))
            pages["requests"] = f"Requests ({waiting})" if waiting else "Requests"
        return pages | ({"grants": "Grants"} if is_admin else {})

    def notices(self) -> list[Notice]:
        """For the hub's pages: warnings, and why a server ended that has not been started since."""
        gate = self.hubslice.open_gate
        return current_notices(gate, self.user) if gate else []

    @default("apply_user_options")
    def _default_apply_user_options(self) -> Any:
        """`load_user_options` applies them. Left unset, the hub would log that nothing did."""
        return lambda spawner, user_options: None

    async def progress(self) -> AsyncIterator[dict[str, Any]]:
        async for event in self.start_progress.follow():
            yield event


async def _render_own_form(spawner: HubSliceSpawner) -> str:
    return await render_team_choice(spawner) + await spawner.render_own_form()
