"""The spawner class that the hub is given."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from jupyterhub.utils import maybe_future
from traitlets import default

from .admission.gate import Gate
from .hub.people import Person
from .kinds.notebook.spawner import NotebookSpawner
from .policy.stamp import account_scope
from .store.journal import Notice
from .upgrades.requests import Decider
from .web.notices import current_notices
from .web.picker import render_picker, render_team_choice
from .web.server_api import run_of
from .workloads.orphans import OUT_OF_MEMORY


class HubSliceSpawner(NotebookSpawner):
    """KubeSpawner with templates, quotas and a live picker. All of its settings still apply."""

    saw_auth_state = False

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
        options, team = super().run_options_from_form(form_data), form_data.get("team")
        if not (team and self.hubslice.catalog.teams):
            return options

        async def with_team() -> dict[str, Any]:
            return dict(await maybe_future(options) or {}) | {"team": team[0]}

        return with_team()

    async def run_auth_state_hook(self, auth_state: Any) -> None:
        self.saw_auth_state = True
        await super().run_auth_state_hook(auth_state)

    def navigation(self, is_admin: bool) -> dict[str, str]:
        """For the hub's navigation bar: our pages that are this person's to see, with labels."""
        if self.hubslice.open_gate is None:
            return {}
        desk, pages = self.hubslice.desk, {"upgrade": "Upgrade"}
        pages |= {"line": "Waitlist"} if self.hubslice.catalog.pools else {}
        if (teams := None if is_admin else desk.teams_led_by(self.user.name)) != []:
            waiting = len(desk.inbox(Decider(self.user.name, teams)))
            pages |= (
                {"requests": f"Console ({waiting} waiting)"} if waiting else {"pools": "Console"}
            )
        return pages

    def alerts(self) -> list[str]:
        """For an admin's home page."""
        return list(self.hubslice.messenger.alerts.values()) if self.hubslice.open_gate else []

    def can_keep(self) -> bool:
        """For the home page: whether "Keep it" would answer a warning that it is idle."""
        gate = self.hubslice.open_gate
        run = run_of(gate, self) if gate else None
        return bool(gate and run and gate.usage.keeps_left(run, gate.clock()))

    def notices(self) -> list[Notice]:
        """For the hub's pages: warnings, and why a server ended that has not been started since."""
        gate = self.hubslice.open_gate
        return [*current_notices(gate, self.user), *self._oom_notices(gate)] if gate else []

    def _oom_notices(self, gate: Gate) -> Iterator[Notice]:
        """Read from the pods. In the notebook, the panel has its own."""
        account = Person.of(self.user).account
        for key in gate.view.holdings.of(account_scope(account)):
            if (server := gate.view.servers.get(key)) and (at := server.last_oom):
                when = f"{gate.catalog.local_time(at):%-d %b, %H:%M %Z}"
                message = f"{when}: {f'Your server {server.name}'.strip()} {OUT_OF_MEMORY}."
                yield Notice(account, server.name, at, "info", message)

    @default("apply_user_options")
    def _default_apply_user_options(self) -> Any:
        """`load_user_options` applies them. Left unset, the hub would log that nothing did."""
        return lambda spawner, user_options: None

    async def progress(self) -> AsyncIterator[dict[str, Any]]:
        async for event in self.start_progress.follow():
            yield event
