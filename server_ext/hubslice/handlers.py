"""The routes under `{base_url}hubslice/`."""

import json
from http import HTTPStatus
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web

from hubslice.display.quota import describe_quota
from hubslice.display.requests import describe_requests
from hubslice.display.usage import describe_usage
from hubslice.hub.account import Account, Answer
from hubslice.hub.client import HubError
from hubslice.usage.sampler import Sampler

REQUEST_FIELDS = ("template", "hours", "reason")


class Handler(APIHandler):
    """What the routes share."""

    auth_resource = "hubslice"
    # An open widget must not keep an idle server from being culled.
    _track_activity = False

    def initialize(self, sampler: Sampler, account: Account | None) -> None:
        self.sampler = sampler
        self.account = account

    def reply(self, body: object, status: int = HTTPStatus.OK) -> None:
        self.set_status(status)
        self.set_header("Cache-Control", "no-store")
        self.finish(json.dumps(body, default=vars))

    def own_account(self) -> Account | None:
        """The account, if the caller is the person whose server this is."""
        # Services and users can bear the same name.
        kind = getattr(self.current_user, "hub_user", {}).get("kind", "user")
        if self.account and kind == "user" and self.current_user.username == self.account.owner:
            return self.account
        return None

    def require_own_account(self) -> Account:
        """Refuse a collaborator: to the hub, whatever is relayed comes from the owner."""
        if not self.account:
            raise web.HTTPError(HTTPStatus.NOT_FOUND, "This server was not started by a hub.")
        if account := self.own_account():
            return account
        raise web.HTTPError(HTTPStatus.FORBIDDEN, "Only this server's owner can request upgrades.")

    def refuse(self, error: HubError) -> None:
        self.reply({"status": error.status, "message": error.message}, error.status)

    def _log(self) -> None:
        # Under a hub every answer is logged, and polls would crowd out all else.
        if self.request.method != "GET" or self.get_status() != HTTPStatus.OK:
            super()._log()


class UsageHandler(Handler):
    @web.authenticated
    @authorized
    def get(self) -> None:
        self.reply(describe_usage(self.sampler.recent(), self.sampler.interval))


class QuotaHandler(Handler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        answer = await self.account.quota.get() if self.account else Answer("absent")
        self.reply(describe_quota(answer))


class TemplatesHandler(Handler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        try:
            self.reply(await self.require_own_account().templates())
        except HubError as error:
            self.refuse(error)


class RequestsHandler(Handler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        if account := self.own_account():
            self.reply(describe_requests(await account.requests.get(), account.home_url))
        else:
            self.reply(describe_requests(Answer("absent"), home_url=None))

    @web.authenticated
    @authorized
    async def post(self) -> None:
        account = self.require_own_account()
        body: Any = self.get_json_body()
        if not isinstance(body, dict):
            raise web.HTTPError(HTTPStatus.BAD_REQUEST, "The body must be a JSON object.")
        try:
            fields = {name: body[name] for name in REQUEST_FIELDS if name in body}
            self.reply(await account.request_upgrade(fields), HTTPStatus.CREATED)
        except HubError as error:
            self.refuse(error)


ROUTES = {
    "usage": UsageHandler,
    "quota": QuotaHandler,
    "templates": TemplatesHandler,
    "requests": RequestsHandler,
}
