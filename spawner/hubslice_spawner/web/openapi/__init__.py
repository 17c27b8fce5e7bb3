"""The OpenAPI description of the REST API."""

import asyncio

from ..json_handler import JsonHandler
from ..paths import API
from .document import document


class DescriptionHandler(JsonHandler):
    """Open to all, since it tells nothing of this hub but its prefix."""

    async def get(self) -> None:
        self.answer(await asyncio.to_thread(document, self.hub.base_url))


ROUTES: list[tuple[str, type]] = [(rf"{API}/openapi\.json", DescriptionHandler)]
