"""The base of our API routes: limited rates, bounded and validated input, and exact JSON."""

import asyncio
import math
from fractions import Fraction
from http import HTTPStatus
from typing import Any

import msgspec
from markupsafe import Markup
from tornado import web

from ..hub.handlers import ApiHandler
from ..hub.throttle import take_turn
from .access import spawner_of
from .answers.common import Error
from .callers import Caller, Callers, rate_of
from .forms import F, Lenient, ServerQuery, parse
from .outages import TellsOfOutages

_REFUSAL_SECONDS = 0.25
_callers = Callers()


class JsonHandler(TellsOfOutages, ApiHandler):
    max_body_bytes = 16 * 1024
    _caller: Caller | None = None
    _logs = True

    async def prepare(self) -> None:
        """A known token is counted first, since to identify a caller costs the hub the most."""
        token = self.get_auth_token()
        caller = _callers.find(token) if token else None
        if caller is None:
            await super().prepare()
            if token and self.has_notebooks_token():
                await self._count(_callers.take_in(token))
        elif await self._count(caller):
            await super().prepare()

    async def _count(self, caller: Caller) -> bool:
        """Refuses the call if it is one too many."""
        rate = rate_of(self.request.method, self.request.path)
        limit = _callers.count_call(caller, rate)
        if limit is None:
            self._caller = caller
            await take_turn(caller.turn)
            return True
        # Or a loop that calls again at once would keep the hub busy with refusals.
        await asyncio.sleep(_REFUSAL_SECONDS)
        self._logs, status = _callers.is_news(caller), HTTPStatus.TOO_MANY_REQUESTS
        self.set_status(status)
        self.set_header("Retry-After", math.ceil(rate.gap))
        self.answer(Error(status, f"A notebook may make {limit}. Wait a moment."))
        return False

    def on_finish(self) -> None:
        if self._caller:
            self._caller.under_way -= 1

    def counts_as_activity(self) -> bool:
        return not self._caller

    def is_logged(self) -> bool:
        is_poll = self._caller and self.request.method == "GET"
        return self._logs and not (is_poll and self.get_status() == HTTPStatus.OK)

    def answer(self, model: msgspec.Struct) -> None:
        self.set_header("Cache-Control", "no-store")
        self.finish(msgspec.json.encode(model, enc_hook=_plain))

    def body(self) -> object:
        if len(self.request.body) > self.max_body_bytes:
            raise web.HTTPError(413, f"The body is larger than {self.max_body_bytes} bytes.")
        try:
            return self.get_json_body()
        except RecursionError:
            raise web.HTTPError(400, "The body is nested too deeply.") from None

    def query(self, model: type[F]) -> F:
        names = self.request.query_arguments.keys() - {"_xsrf"}
        if issubclass(model, Lenient):
            names &= model.model_fields.keys()  # the others may not even be text
        return parse(model, {name: self.get_query_argument(name) for name in names})

    async def spawner_of(self, user: Any) -> Any:
        return await spawner_of(user, self.query(ServerQuery).server)


def _plain(value: Fraction | Markup) -> float | str:
    if isinstance(value, Fraction):
        return int(value) if value.denominator == 1 else float(value)
    return str(value)
