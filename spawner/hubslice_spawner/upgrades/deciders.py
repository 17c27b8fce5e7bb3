"""Who may decide which upgrade request."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from hubslice_config import Catalog

from ..hub.people import People
from ..policy.errors import Refused
from ..policy.people import teams_of
from ..store.upgrade_requests import UpgradeRequest, UpgradeRequestTable


class Decider(NamedTuple):
    name: str
    teams: list[str] | None
    """Those that they lead. None for an admin."""


@dataclass
class Deciders:
    _catalog: Callable[[], Catalog]
    _people: People
    _table: UpgradeRequestTable

    def teams_led_by(self, name: str) -> list[str]:
        normalize, teams = self._people.normalize, self._catalog().teams
        return [team for team, entry in teams.items() if name in map(normalize, entry.leads)]

    def inbox(self, decider: Decider) -> list[UpgradeRequest]:
        """Oldest first."""
        pending = self._table.pending.values()
        return sorted((r for r in pending if self._reaches(r, decider)), key=lambda r: r.id)

    async def find(self, request_id: int, decider: Decider) -> UpgradeRequest:
        request = await self._table.get(request_id)
        if request is None and decider.teams is None:
            raise Refused(404, f"There is no request {request_id}.")
        if request is None or not self._reaches(request, decider):
            raise Refused(403, "This request is not yours to decide.")
        return request

    def names_for(self, request: UpgradeRequest) -> list[str]:
        team = self._catalog().teams.get(request.team or "")
        leads = [self._people.normalize(lead) for lead in team.leads] if team else []
        reached = [
            lead for lead in leads if self._reaches(request, Decider(lead, self.teams_led_by(lead)))
        ]
        return sorted({*self._people.admins(), *reached})

    def _reaches(self, request: UpgradeRequest, decider: Decider) -> bool:
        """A lead decides within their team's limits, so not on the team's own budget."""
        if decider.teams is None:
            return True
        if request.team not in decider.teams:
            return False
        asker = self._people.with_account(request.account)
        return bool(
            asker
            and asker.name != decider.name
            and request.team in teams_of(self._catalog(), asker)
            and not request.wish.scope.startswith("team:")
        )
