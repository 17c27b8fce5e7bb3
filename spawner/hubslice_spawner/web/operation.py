"""Declares an operation of the REST API once, for its route and for its description."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import wraps
from types import ModuleType, NoneType
from typing import NamedTuple, get_args, get_type_hints

from msgspec import Struct

from ..hub.application import admin_scopes
from .forms import Fields
from .json_handler import JsonHandler


class Audience(NamedTuple):
    words: str
    scopes: list[list[str]]
    """Any one of these lists will do."""


ANYONE = Audience("Needs no credentials.", [])
OWNER = Audience(
    "For that user, and their notebook.",
    [["users:activity!user={user}"], ["servers!user={user}"]],
)
OWNER_IN_PERSON = Audience("For that user, but not their notebook.", [["servers!user={user}"]])
DECIDERS = Audience(
    "For admins, and within their own teams for the leads that the catalog names.",
    [["admin:servers"], ["servers!user={lead}"]],
)
ADMINS = Audience("For admins.", [["admin:servers"]])
FULL_ADMINS = Audience(
    "For those with every scope of the hub's admin role.",
    [admin_scopes()],
)


class Operation(NamedTuple):
    method: str
    path: str
    """Under the API's prefix, with parameters in braces."""
    name: str
    summary: str
    audience: Audience
    answer: type[Struct] | None
    status: int
    query: type[Fields] | None
    body: type[Fields] | None
    errors: Mapping[int, str]
    """Beyond those that follow from its audience, parameters and body."""
    notes: str
    csv: bool


def operation(
    path: str,
    name: str,
    summary: str,
    audience: Audience,
    *,
    status: int = 200,
    query: type[Fields] | None = None,
    body: type[Fields] | None = None,
    errors: Mapping[int, str] = {},
    notes: str = "",
    csv: bool = False,
) -> Callable[[Callable[..., Awaitable[Struct | None]]], Callable[..., Awaitable[None]]]:
    """For a `JsonHandler`'s method. What that returns is sent, and is described by its annotation.

    The method checks credentials itself, before it parses `query` and `body`.
    """

    def declare(method: Callable[..., Awaitable[Struct | None]]) -> Callable[..., Awaitable[None]]:
        @wraps(method)
        async def serve(handler: JsonHandler, *in_path: str) -> None:
            model = await method(handler, *in_path)
            handler.set_status(status)
            if model is not None:
                handler.answer(model)

        returned = get_type_hints(method)["return"]
        answer = next((it for it in get_args(returned) or [returned] if it is not NoneType), None)
        about = (method.__name__.upper(), path, name, summary, audience, answer)
        vars(serve)["operation"] = Operation(*about, status, query, body, errors, notes, csv)
        return serve

    return declare


def operations_in(*modules: ModuleType) -> Iterator[tuple[type[JsonHandler], Operation]]:
    """Those that the modules declare, each with its handler."""
    for module in modules:
        for handler in vars(module).values():
            if isinstance(handler, type) and handler.__module__ == module.__name__:
                for method in vars(handler).values():
                    if declared := getattr(method, "operation", None):
                        yield handler, declared
