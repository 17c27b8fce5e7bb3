"""The base of our API routes: bounded, validated input, and exact numbers as JSON."""

from fractions import Fraction
from typing import Any

import msgspec
from jupyterhub.apihandlers import APIHandler
from markupsafe import Markup
from tornado import web

from .access import spawner_of
from .forms import F, parse


class JsonHandler(APIHandler):
    max_body_bytes = 16 * 1024

    def answer(self, model: object) -> None:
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
        return parse(model, {name: self.get_query_argument(name) for name in names})

    async def spawner_of(self, user: Any) -> Any:
        return await spawner_of(user, self.get_query_argument("server", ""))


def _plain(value: Fraction | Markup) -> float | str:
    if isinstance(value, Fraction):
        return int(value) if value.denominator == 1 else float(value)
    return str(value)
