"""Who is looking, and so what they may see: an admin everything, and a lead their own teams."""

from typing import NamedTuple, Self

from tornado import web

from ...hub.handlers import BaseHandler
from ...hub.roster import Roster
from ...parts import Parts
from ..access import parts_of, require_decider


class Viewer(NamedTuple):
    parts: Parts
    roster: Roster
    teams: list[str] | None
    """Those that they lead. None for an admin."""
    name: str = ""

    @classmethod
    async def of(cls, handler: BaseHandler) -> Self:
        decider = await require_decider(handler)
        return cls(await parts_of(handler), Roster.of(handler), decider.teams, decider.name)

    @property
    def is_admin(self) -> bool:
        return self.teams is None

    @property
    def team_names(self) -> list[str]:
        """Those that they may look at."""
        return [name for name in self.parts.catalog.teams if self.sees(name)]

    @property
    def groups(self) -> list[str]:
        """The hub's groups of those teams."""
        return [self.parts.catalog.teams[name].group or name for name in self.team_names]

    def sees(self, paying_team: str | None) -> bool:
        return self.teams is None or paying_team in self.teams

    def narrowed_to(self, team: str) -> Self:
        """As the lead of that one team, if one is named."""
        if not team:
            return self
        if not self.sees(team):
            raise web.HTTPError(403, "You do not lead that team.")
        return self._replace(teams=[team])
