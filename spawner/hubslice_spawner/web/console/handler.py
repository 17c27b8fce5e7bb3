"""The base of the console's pages."""

from http import HTTPStatus

from tornado import web

from ..access import require_decider
from ..forms import message_of
from ..page_handler import PageHandler


class ConsolePage(PageHandler):
    async def admits_admin(self) -> bool:
        """A lead is told whose page this is, among the tabs that are theirs."""
        if (await require_decider(self)).teams is None:
            return True
        self.set_status(HTTPStatus.FORBIDDEN)
        await self.show("admins_only")
        return False

    def refusal(self, error: web.HTTPError) -> str:
        """Takes on its status, and gives the words to show above the form."""
        self.set_status(error.status_code)
        return message_of(error)
