"""The routes under `{base_url}hubslice/`."""

import json
from collections.abc import Awaitable
from http import HTTPStatus
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web

from hubslice.adviser import Adviser
from hubslice.display.requests import describe_requests
from hubslice.display.status import describe_status
from hubslice.hub.account import Account
from hubslice.hub.client import NO_HUB, HubError, Json
from hubslice.hub.remembered import Answer
from hubslice.measure.presence import Presence
from hubslice.monitor import Monitor
from hubslice.shown_news import ShownNews
from hubslice.topics import quota_answer

WANTED = ("template", "cpu", "memory", "budget", "amount", "scope", "hours", "team", "options")


class Handler(APIHandler):
    """What the routes share."""

    auth_resource = "hubslice"
    # An open widget must not keep an idle server from being culled.
    _track_activity = False

    def initialize(
        self,
        monitor: Monitor,
        adviser: Adviser,
        presence: Presence,
        shown_news: ShownNews,
        account: Account | None,
    ) -> None:
        self.presence = presence
        self.monitor = monitor
        self.adviser = adviser
        self.shown_news = shown_news
        self.account = account

    def reply(self, body: object, status: int = HTTPStatus.OK) -> None:
        self.set_status(status)
        self.set_header("Cache-Control", "no-store")
        self.finish(body if isinstance(body, bytes) else json.dumps(body, default=vars))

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
            raise web.HTTPError(HTTPStatus.NOT_FOUND, NO_HUB)
        if account := self.own_account():
            return account
        raise web.HTTPError(HTTPStatus.FORBIDDEN, "Only this server's owner can ask the hub.")

    def fields(self, *names: str) -> Json:
        body: Any = self.get_json_body()
        if not isinstance(body, dict):
            raise web.HTTPError(HTTPStatus.BAD_REQUEST, "The body must be a JSON object.")
        return {name: body[name] for name in names if name in body}

    async def relay(self, call: Awaitable[Json], status: int = HTTPStatus.OK) -> None:
        """Pass on the hub's answer, or its refusal."""
        try:
            self.reply(await call, status)
        except HubError as error:
            self.reply({"status": error.status, "message": error.message}, error.status)

    def compute_etag(self) -> None:
        """No answer is ever cached, so none is hashed."""

    def _log(self) -> None:
        # Under a hub every answer is logged, and polls would crowd out all else.
        if self.request.method != "GET" or self.get_status() != HTTPStatus.OK:
            super()._log()


class UsageHandler(Handler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self.monitor.sampler.look()
        self.reply(self.monitor.answer)


class QuotaHandler(Handler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        self.reply(await quota_answer(self.account))


class StatusHandler(Handler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        answer = await self.account.current_status() if self.account else Answer("absent")
        own = self.own_account()
        advice = await self.adviser.advise(own, answer.field("run")) if own else None
        self.reply(describe_status(answer, advice, own))


class ExtendHandler(Handler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        await self.relay(self.require_own_account().extend(self.fields("hours", "key")))


class KeepHandler(Handler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        await self.relay(self.require_own_account().keep())


class InputHandler(Handler):
    """A collaborator's input counts as the owner's does."""

    @web.authenticated
    @authorized
    async def post(self) -> None:
        self.presence.note()
        self.reply({})

    def _log(self) -> None:
        if self.get_status() != HTTPStatus.OK:
            super()._log()


class ChoicesHandler(Handler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self.relay(self.require_own_account().upgrade_choices())


class ShownHandler(Handler):
    """Takes the ids of news that a browser is about to show, and answers which are still new."""

    @web.authenticated
    @authorized
    async def post(self) -> None:
        ids = self.fields("ids").get("ids")
        if not (isinstance(ids, list) and all(isinstance(each, str) for each in ids)):
            raise web.HTTPError(HTTPStatus.BAD_REQUEST, "`ids` must be a list of strings.")
        # What a collaborator has seen is still news to the owner.
        if self.account and not self.own_account():
            self.reply({"new": ids})
            return
        self.reply({"new": self.shown_news.add(ids)})
        await self.shown_news.save()


class RequestsHandler(Handler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        account = self.own_account()
        answer = await account.current_requests() if account else Answer("absent")
        self.reply(describe_requests(answer, account))

    @web.authenticated
    @authorized
    async def post(self) -> None:
        account = self.require_own_account()
        peak = await self.monitor.recent_peak()
        fields = self.fields(*WANTED, "reason", "after") | {"peak": peak}
        await self.relay(account.request_upgrade(fields), HTTPStatus.CREATED)


class PreviewHandler(Handler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        await self.relay(self.require_own_account().preview(self.fields(*WANTED)))


class WithdrawHandler(Handler):
    @web.authenticated
    @authorized
    async def post(self, number: str) -> None:
        await self.relay(self.require_own_account().withdraw(int(number)))


class DismissHandler(Handler):
    @web.authenticated
    @authorized
    async def post(self, number: str) -> None:
        await self.relay(self.require_own_account().dismiss(int(number)))


ROUTES = {
    "usage": UsageHandler,
    "quota": QuotaHandler,
    "status": StatusHandler,
    "extend": ExtendHandler,
    "keep": KeepHandler,
    "input": InputHandler,
    "shown": ShownHandler,
    "choices": ChoicesHandler,
    "requests": RequestsHandler,
    "requests/preview": PreviewHandler,
    "requests/([0-9]{1,9})/withdraw": WithdrawHandler,
    "requests/([0-9]{1,9})/dismiss": DismissHandler,
}
