"""A person's own routes under /hub/api/hubslice: templates, quota, and the live picker."""

import asyncio
import hashlib
import time
from typing import ClassVar

from tornado import web

from ..hub.people import Person
from ..kinds.notebook.offers import offers_for
from .access import gate_of, require_user
from .json_handler import JsonHandler
from .models import gpu_model, limit_model, stop_model
from .picker import judge, live_parts
from .sizes import quota_groups, size_label

_LONGEST_POLL_SECONDS = 25


class TemplatesHandler(JsonHandler):
    async def get(self, name: str) -> None:
        spawner = await self.spawner_of(require_user(self, name))
        gate, team = await gate_of(self), self.get_query_argument("team", None)
        judgement = await judge(gate, spawner, await offers_for(spawner), team)
        templates = [
            {
                "name": offer.candidate.name,
                "state": decision.state,
                "free": decision.free,
                "reason": decision.reason,
                "status": decision.status,
                "display_name": offer.title,
                "summary": size_label(size).summary,
                "cpu": size.ask.charge["cpu"],
                "memory": size.ask.charge["memory"],
                "gpu": gpu_model(size),
                "stop": stop_model(decision.stop, gate.catalog),
                "startable": not decision.refused,
                "requestable": decision.requestable,
                "position": decision.position,
            }
            for offer, size, decision in judgement.offers
        ]
        self.answer({"templates": templates})


class QuotaHandler(JsonHandler):
    async def get(self, name: str) -> None:
        person, gate = Person.of(require_user(self, name)), await gate_of(self)
        if not await gate.view.signals.until(lambda: gate.view.knows_holdings, None, 2):
            raise web.HTTPError(503, "The hub cannot reach the cluster at the moment.")

        now, limits, *_ = gate.standing(await gate.payers(person, gate.teams_of(person)))
        figures = [limit_model(limit, gate.catalog) for limit in limits]
        self.answer({"limits": figures, "groups": quota_groups(limits, now, gate.catalog)})


class PickerHandler(JsonHandler):
    """The picker's changing parts, as HTML. Answers once they differ from those `seen`."""

    waiting: ClassVar[int] = 0
    _left = False

    def on_connection_close(self) -> None:
        self._left = True

    async def get(self, name: str) -> None:
        spawner, gate = await self.spawner_of(require_user(self, name)), await gate_of(self)
        fields = {
            field: self.get_query_arguments(field)
            for field in self.request.query_arguments
            if field.startswith("profile")
        }
        offers = await offers_for(spawner, spawner.choices_in_form(fields))
        team = self.get_query_argument("team", None)
        deadline = time.monotonic() + _LONGEST_POLL_SECONDS
        PickerHandler.waiting += 1
        try:
            while not self._left:
                parts = live_parts(await judge(gate, spawner, offers, team), gate.catalog, spawner)
                digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
                remaining = deadline - time.monotonic()
                if digest != self.get_query_argument("seen", "") or remaining <= 0:
                    return self.answer(parts | {"seen": digest})
                await gate.view.signals.wait(seconds=remaining)
                # On a busy cluster, all open pickers together look 100 times a second at most.
                await asyncio.sleep(max(0.05, PickerHandler.waiting / 100))
        finally:
            PickerHandler.waiting -= 1
