"""Answering a warning of idleness with "Keep it": from the notebook, and on the hub's own page."""

from typing import Any
from urllib.parse import urlencode

from tornado import web

from ...hub.handlers import BaseHandler
from ...policy.words import exact_duration
from ..access import parts_of, require_user, spawner_of
from ..actions import refusals_as_http
from ..answers.servers import Status
from ..forms import Fields, Name, parse
from ..json_handler import JsonHandler
from ..operation import OWNER, operation
from ..page_handler import PageHandler
from ..status import run_of, status_of


class Keeping(Fields):
    server: Name = ""


async def _keep(handler: BaseHandler, spawner: Any) -> None:
    parts = await parts_of(handler)
    with refusals_as_http():
        await parts.run_actions.keep(run_of(parts, spawner), handler.current_user.name)


class KeepHandler(JsonHandler):
    @operation(
        "/users/{user}/keep",
        "keepRun",
        "Answer a warning that the GPU is idle",
        OWNER,
        body=Keeping,
        errors={403: "Also if the run cannot be kept again.", 409: "The server is not running."},
    )
    async def post(self, name: str) -> Status:
        user, asked = require_user(self, name), parse(Keeping, self.body())
        spawner = await spawner_of(user, asked.server)
        await _keep(self, spawner)
        return await status_of(self, spawner)


class KeepPage(PageHandler):
    @web.authenticated
    async def get(self) -> None:
        parts, spawner = await parts_of(self), await self._spawner()
        run, now = run_of(parts, spawner), parts.clock()
        running = run is not None and not run.stop_code
        terms = run.stamp.idle if run and running else None
        await self.show(
            "keep",
            server=spawner.name,
            running=running,
            warned=run and parts.usage.keeps_left(run, now) is not None,
            after=terms and exact_duration(terms.after),
            kept=run and terms and now < run.kept_at + terms.after,
            keeps_left=run and terms and terms.max_keeps - run.times_kept,
        )

    @web.authenticated
    async def post(self) -> None:
        spawner = await self._spawner()
        await _keep(self, spawner)
        self.go_to(f"keep?{urlencode({'server': spawner.name})}")

    async def _spawner(self) -> Any:
        user = require_user(self, self.current_user.name)
        return await spawner_of(user, self.get_query_argument("server", ""))
