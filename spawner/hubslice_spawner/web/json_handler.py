"""The base of our API routes: bounded, validated input, and exact numbers as JSON."""

from fractions import Fraction
from typing import Any, TypeVar

import msgspec
from jupyterhub.apihandlers import APIHandler
from markupsafe import Markup
from pydantic import BaseModel, ConfigDict, ValidationError
from tornado import web

MAX_BODY_BYTES = 16 * 1024


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid")


F = TypeVar("F", bound=Fields)


def parse(model: type[F], fields: object) -> F:
    try:
        return model.model_validate({} if fields is None else fields)
    except ValidationError as error:
        problems = (": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
        raise web.HTTPError(400, "%s", "; ".join(problems)) from None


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

    def query(self, model: type[F]) -> F:
        names = self.request.query_arguments.keys() - {"_xsrf"}
        return parse(model, {name: self.get_query_argument(name) for name in names})

    async def spawner_of(self, user: Any, name: str | None = None) -> Any:
        """Prepared as for the spawn page, since a profile list may depend on the login."""
        name = self.get_query_argument("server", "") if name is None else name
        if name and name not in user.orm_spawners:
            raise web.HTTPError(404, "There is no such server.")
        spawner = user.spawners[name]
        if spawner.auth_state_hook and not spawner.active:
            await spawner.run_auth_state_hook(await user.get_auth_state())
        return spawner


def _plain(value: Fraction | Markup) -> float | str:
    if isinstance(value, Fraction):
        return int(value) if value.denominator == 1 else float(value)
    return str(value)
