"""The routes of requests and verdicts."""

from ..hub.people import person_of
from ..policy.people import teams_of
from ..store.upgrade_requests import UpgradeRequest
from . import actions
from .access import (
    parts_of,
    require_decider,
    require_login_of,
    require_user,
)
from .answers.choices import Choices
from .answers.upgrades import Outlook, Request, Requests
from .askers import team_for
from .forms import Answer, NewRequest, ServerQuery, parse
from .json_handler import JsonHandler
from .operation import DECIDERS, OWNER, OWNER_IN_PERSON, operation
from .own_requests import own_requests
from .request_models import request_model
from .upgrade_choices import upgrade_choices

_ONE_THING = "Name `template`; or `cpu` or `memory`, in all; or `budget`, `amount` and `scope`."


class _RequestsHandler(JsonHandler):
    async def model_of(self, request: UpgradeRequest) -> Request:
        return request_model(request, await parts_of(self), self.hub.base_url)


class ChoicesHandler(JsonHandler):
    @operation(
        "/users/{user}/upgrade-choices",
        "listUpgradeChoices",
        "What an upgrade form offers",
        OWNER,
        query=ServerQuery,
    )
    async def get(self, name: str) -> Choices:
        spawner = await self.spawner_of(require_user(self, name))
        parts, person = await parts_of(self), person_of(spawner.user)
        team, sent = team_for(parts, spawner, None), await parts.request_table.of(person.account)
        choices = await upgrade_choices(parts, spawner, team)
        return Choices(choices, teams_of(parts.catalog, person), team, sent[0].id if sent else 0)


class OwnRequestsHandler(_RequestsHandler):
    @operation("/users/{user}/requests", "listOwnRequests", "A user's requests", OWNER)
    async def get(self, name: str) -> Requests:
        return Requests(await own_requests(self, require_user(self, name)))

    @operation(
        "/users/{user}/requests",
        "createRequest",
        "Ask for an upgrade",
        OWNER,
        status=201,
        body=NewRequest,
        errors={409: "It cannot be asked for as things stand.", 429: "They have asked too often."},
        notes=_ONE_THING,
    )
    async def post(self, name: str) -> Request:
        request = await actions.ask(self, require_user(self, name), parse(NewRequest, self.body()))
        return await self.model_of(request)


class PreviewHandler(JsonHandler):
    @operation(
        "/users/{user}/requests/preview",
        "previewRequest",
        "What would become of a request",
        OWNER,
        body=NewRequest,
        errors={409: "It cannot be asked for as things stand."},
        notes=_ONE_THING,
    )
    async def post(self, name: str) -> Outlook:
        found = await actions.preview(
            self, require_user(self, name), parse(NewRequest, self.body())
        )
        return Outlook(found.outcome, found.message, found.free)


class WithdrawHandler(_RequestsHandler):
    @operation(
        "/users/{user}/requests/{id}/withdraw",
        "withdrawRequest",
        "Withdraw a request",
        OWNER,
        errors={409: "It is decided already."},
    )
    async def post(self, name: str, request_id: str) -> Request:
        return await self.model_of(
            await actions.withdraw(self, require_user(self, name), request_id)
        )


class DismissHandler(_RequestsHandler):
    @operation(
        "/users/{user}/requests/{id}/dismiss",
        "dismissRequest",
        "Put a decided request out of sight",
        OWNER,
        errors={409: "It is still waiting."},
        notes="It is still listed, as `dismissed`, and any grant holds as before.",
    )
    async def post(self, name: str, request_id: str) -> Request:
        user = require_user(self, name)
        return await self.model_of(await actions.dismiss(self, user, request_id))


class RestartHandler(_RequestsHandler):
    @operation(
        "/users/{user}/requests/{id}/restart",
        "restartIntoUpgrade",
        "Restart into an approved upgrade",
        OWNER_IN_PERSON,
        status=202,
        body=actions.Restarting,
        errors={409: "The new server could not start, or files would be lost without `lose_home`."},
        notes="It does nothing if that restart is under way, or the server has the upgrade.",
    )
    async def post(self, name: str, request_id: str) -> Request:
        user, asked = require_login_of(self, name), parse(actions.Restarting, self.body())
        request = await actions.own_request(await parts_of(self), user, request_id)
        await actions.restart(self, request, asked)
        return await self.model_of(request)


class InboxHandler(_RequestsHandler):
    @operation("/requests", "listRequests", "Requests that wait for the caller", DECIDERS)
    async def get(self) -> Requests:
        decider, parts = await require_decider(self), await parts_of(self)
        return Requests([await self.model_of(it) for it in parts.deciders.inbox(decider)])


class _VerdictHandler(_RequestsHandler):
    async def decide(self, request_id: str, action: str) -> Request:
        decider, answer = await require_decider(self), parse(Answer, self.body())
        return await self.model_of(await actions.decide(self, decider, request_id, action, answer))


class ApproveHandler(_VerdictHandler):
    @operation(
        "/requests/{id}/approve",
        "approveRequest",
        "Approve a request",
        DECIDERS,
        body=Answer,
        errors={409: "It was decided otherwise, or can no longer be met."},
        notes="What the body names replaces what was asked for.",
    )
    async def post(self, request_id: str) -> Request:
        return await self.decide(request_id, "approve")


class DenyHandler(_VerdictHandler):
    @operation(
        "/requests/{id}/deny",
        "denyRequest",
        "Deny a request",
        DECIDERS,
        body=Answer,
        errors={409: "It was decided otherwise."},
        notes="Only `message` counts.",
    )
    async def post(self, request_id: str) -> Request:
        return await self.decide(request_id, "deny")
