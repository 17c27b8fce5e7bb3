"""The routes of requests, verdicts and grants."""

from ..hub.people import Person
from ..store.upgrade_requests import UpgradeRequest
from . import actions
from .access import (
    gate_of,
    hubslice_of,
    require_admin,
    require_decider,
    require_login_of,
    require_user,
)
from .answers.choices import Choices
from .forms import Answer, Consent, NewGrant, NewRequest, parse
from .json_handler import JsonHandler
from .request_models import grant_model, request_model
from .upgrade_choices import upgrade_choices


class _RequestsHandler(JsonHandler):
    async def answer_with(self, request: UpgradeRequest) -> None:
        self.answer(request_model(request, await gate_of(self), self.hub.base_url))

    async def answer_with_all(self, requests: list[UpgradeRequest]) -> None:
        gate = await gate_of(self)
        self.answer({"requests": [request_model(r, gate, self.hub.base_url) for r in requests]})


class ChoicesHandler(JsonHandler):
    async def get(self, name: str) -> None:
        spawner = await self.spawner_of(require_user(self, name))
        self.answer(Choices(await upgrade_choices(await gate_of(self), spawner)))


class OwnRequestsHandler(_RequestsHandler):
    async def get(self, name: str) -> None:
        person, gate = Person.of(require_user(self, name)), await gate_of(self)
        await self.answer_with_all(await gate.requests.of(person.account))

    async def post(self, name: str) -> None:
        request = await actions.ask(self, require_user(self, name), parse(NewRequest, self.body()))
        self.set_status(201)
        await self.answer_with(request)


class PreviewHandler(JsonHandler):
    async def post(self, name: str) -> None:
        found = await actions.preview(
            self, require_user(self, name), parse(NewRequest, self.body())
        )
        self.answer({"outcome": found.outcome, "message": found.message, "free": found.free})


class WithdrawHandler(_RequestsHandler):
    async def post(self, name: str, request_id: str) -> None:
        await self.answer_with(await actions.withdraw(self, require_user(self, name), request_id))


class RestartHandler(_RequestsHandler):
    async def post(self, name: str, request_id: str) -> None:
        user, consent = require_login_of(self, name), parse(Consent, self.body())
        request = await actions.own_request(await gate_of(self), user, request_id)
        await actions.restart(self, user, request, consent)
        self.set_status(202)
        await self.answer_with(request)


class InboxHandler(_RequestsHandler):
    async def get(self) -> None:
        decider = await require_decider(self)
        await self.answer_with_all(hubslice_of(self).desk.inbox(decider))


class VerdictHandler(_RequestsHandler):
    async def post(self, request_id: str, action: str) -> None:
        decider, answer = await require_decider(self), parse(Answer, self.body())
        await self.answer_with(await actions.decide(self, decider, request_id, action, answer))


class GrantsHandler(JsonHandler):
    async def get(self) -> None:
        require_admin(self)
        gate = await gate_of(self)
        self.answer({"grants": [grant_model(grant, gate) for grant in gate.grants.all()]})

    async def post(self) -> None:
        require_admin(self)
        grant = await actions.give(self, parse(NewGrant, self.body()))
        self.set_status(201)
        self.answer(grant_model(grant, await gate_of(self)))


class RevokeHandler(JsonHandler):
    async def post(self, grant_id: str) -> None:
        require_admin(self)
        await actions.revoke(self, grant_id)
        self.set_status(204)
