"""The editor's page. Its script does the rest, through the API."""

from tornado import web

from ..console.handler import ConsolePage


class EditorPage(ConsolePage):
    @web.authenticated
    async def get(self) -> None:
        if await self.admits_admin():
            await self.show("catalog")
