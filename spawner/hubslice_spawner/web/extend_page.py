"""Putting off a server's time limit, on the hub's own page."""

from typing import Any
from urllib.parse import urlencode

from tornado import web

from ..policy.errors import Refused
from ..policy.grants import HOUR
from ..policy.words import exact_duration
from .access import parts_of, require_user, spawner_of
from .forms import Extension, parse
from .models import iso
from .page_handler import PageHandler
from .status import run_of


class ExtendPage(PageHandler):
    @web.authenticated
    async def get(self) -> None:
        await self._show()

    async def _show(self, error: str = "") -> None:
        parts, spawner = await parts_of(self), await self._spawner()
        run = run_of(parts, spawner)
        run = run if run and not run.stop_code else None
        left = run.extendable_hours if run else 0
        await self.show(
            "extend",
            error=error,
            server=spawner.name,
            running=run is not None,
            ends=run and iso(run.time_up_at, parts.catalog),
            added=run and run.extended_hours and exact_duration(run.extended_hours * HOUR),
            left=left,
            key=run and run.extension_key,
            step=min(left, 1),
            in_words=lambda hours: exact_duration(hours * HOUR),
        )

    @web.authenticated
    async def post(self) -> None:
        parts, spawner = await parts_of(self), await self._spawner()
        asked, by = parse(Extension, self.form()), self.current_user.name
        try:
            run = run_of(parts, spawner)
            await parts.run_actions.extend(run, asked.hours, by, asked.key)
        except Refused as refusal:
            self.set_status(409)
            await self._show(str(refusal))
        else:
            self.go_to(f"extend?{urlencode({'server': spawner.name})}")

    async def _spawner(self) -> Any:
        user = require_user(self, self.current_user.name)
        return await spawner_of(user, self.get_query_argument("server", ""))
