"""The editor's page. Its script does the rest, through the API."""

from tornado import web

from ..access import require_admin
from ..page_handler import PageHandler


class EditorPage(PageHandler):
    @web.authenticated
    async def get(self) -> None:
        require_admin(self)
        await self.show("catalog")
