"""The REST API under /hub/api/hubslice."""

import asyncio
import hashlib
import time
from fractions import Fraction
from typing import Any, ClassVar

import msgspec
from jupyterhub.apihandlers import APIHandler
from markupsafe import Markup
from tornado import web

from ..gate import Person
from ..store.upgrades import TooManyRequests
from .access import gate_of, require_admin, require_user
from .picker import judge, live_parts
from .upgrades import MAX_BODY_BYTES, NewRequest, decide, parse, request_model

_LONGEST_POLL_SECONDS = 25


def _plain(value: Fraction | Markup) -> float | str:
    if isinstance(value, Fraction):
        return int(value) if value.denominator == 1 else float(value)
    return str(value)


class JsonHandler(APIHandler):
    def answer(self, model: object) -> None:
        self.set_header("Cache-Control", "no-store")
        self.finish(msgspec.json.encode(model, enc_hook=_plain))

    def body(self) -> object:
        if len(self.request.body) > MAX_BODY_BYTES:
            raise web.HTTPError(413, f"The body is larger than {MAX_BODY_BYTES} bytes.")
        try:
            return self.get_json_body()
        except RecursionError:
            raise web.HTTPError(400, "The body is nested too deeply.") from None

    async def spawner_of(self, user: Any) -> Any:
        """Prepared as for the spawn page, since a profile list may depend on the login."""
        name = self.get_query_argument("server", "")
        if name and name not in user.orm_spawners:
            raise web.HTTPError(404, "There is no such server.")
        spawner = user.spawners[name]
        if spawner.auth_state_hook and not spawner.active:
            await spawner.run_auth_state_hook(await user.get_auth_state())
        return spawner


class TemplatesHandler(JsonHandler):
    async def get(self, name: str) -> None:
        spawner = await self.spawner_of(require_user(self, name))
        judgement = judge(await gate_of(self), spawner, await spawner.offers({}))
        templates = [
            {
                "name": offer.candidate.name,
                "state": decision.state,
                "free": decision.free,
                "reason": decision.reason,
                "status": decision.status,
                "display_name": Markup(offer.profile["display_name"]).striptags(),
                "summary": size.summary,
                "startable": not decision.refused,
                "requestable": decision.requestable,
            }
            for offer, size, decision in judgement.offers
        ]
        self.answer({"templates": templates})


class QuotaHandler(JsonHandler):
    async def get(self, name: str) -> None:
        person, gate = Person.of(require_user(self, name)), await gate_of(self)
        if not await gate.view.signals.until(lambda: gate.view.knows_holdings, None, 2):
            raise web.HTTPError(503, "The hub cannot reach the cluster at the moment.")

        self.answer({"limits": [limit._asdict() for limit in gate.standing(person).limits]})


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
        offers = await spawner.offers(spawner.choices_in_form(fields))
        deadline = time.monotonic() + _LONGEST_POLL_SECONDS
        PickerHandler.waiting += 1
        try:
            while not self._left:
                parts = live_parts(judge(gate, spawner, offers))
                digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
                remaining = deadline - time.monotonic()
                if digest != self.get_query_argument("seen", "") or remaining <= 0:
                    return self.answer(parts | {"seen": digest})
                await gate.view.signals.wait(seconds=remaining)
                # On a busy cluster, all open pickers together look 100 times a second at most.
                await asyncio.sleep(max(0.05, PickerHandler.waiting / 100))
        finally:
            PickerHandler.waiting -= 1


class UserRequestsHandler(JsonHandler):
    async def get(self, name: str) -> None:
        person, gate = Person.of(require_user(self, name)), await gate_of(self)
        requests = await gate.upgrades.of(person.account)
        self.answer({"requests": [request_model(request, gate.catalog) for request in requests]})

    async def post(self, name: str) -> None:
        user = require_user(self, name)
        asked, gate = parse(NewRequest, self.body()), await gate_of(self)
        offers = await (await self.spawner_of(user)).offers({})
        if all(offer.candidate.name != asked.template for offer in offers):
            raise web.HTTPError(400, "%s", f"There is no template {asked.template!r:.80} for you.")
        try:
            request = await gate.upgrades.ask(
                Person.of(user).account, user.name, asked.template, asked.hours, asked.reason
            )
        except TooManyRequests as error:
            raise web.HTTPError(429, "%s", error) from None
        self.set_status(201)
        self.answer(request_model(request, gate.catalog))


class PendingRequestsHandler(JsonHandler):
    async def get(self) -> None:
        require_admin(self)
        gate = await gate_of(self)
        requests = await gate.upgrades.pending()
        self.answer({"requests": [request_model(request, gate.catalog) for request in requests]})


class VerdictHandler(JsonHandler):
    async def post(self, request_id: str, action: str) -> None:
        request = await decide(self, request_id, action, self.body())
        self.answer(request_model(request, (await gate_of(self)).catalog))
