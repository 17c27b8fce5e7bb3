"""A request and its verdict in words. They may hold users' text, so no receiver is sent them."""

from collections.abc import Iterable

from msgspec.structs import replace

from hubslice_config import Catalog

from ..policy.grants import HOUR, Wish
from ..policy.words import describe_wish, exact_duration
from ..store.upgrade_requests import UpgradeRequest


def summary_of(wish: Wish, catalog: Catalog) -> str:
    """Such as "Large (10 cores, image torch) for 4 hours"."""
    title = catalog.title_of(wish.template)
    return describe_wish(wish, f"{title} ({listed(wish.choices)})" if wish.choices else title)


def listed(choices: Iterable[tuple[str, str]]) -> str:
    return ", ".join(_choice(name, value) for name, value in choices)


def _choice(name: str, value: str) -> str:
    if name == "cpu" and value[-1:].isdigit():
        return "1 core" if value == "1" else f"{value} cores"
    if name == "memory" and value[-1:].isdigit():  # as typed in the picker
        return f"{value} GiB"
    return f"{name.removesuffix('--unlisted-choice')} {value}"


def asked_instead(request: UpgradeRequest, catalog: Catalog) -> str | None:
    """What was asked for, where something else was approved: "8 hours", or all of it."""
    wish, asked = request.wish, request.wish.asked
    if asked is None or summary_of(asked, catalog) == summary_of(wish, catalog):
        return None
    if replace(asked, hours=wish.hours) == wish.terms:
        return exact_duration(asked.hours * HOUR)
    return summary_of(asked, catalog)


def verdict_of(request: UpgradeRequest, catalog: Catalog) -> str:
    """Such as "Decided by lea. You asked for 8 hours." Empty unless a person or a rule decided."""
    by = f"the rule {request.rule}" if request.rule else request.decided_by
    if not by or request.status not in ("approved", "denied"):
        return ""
    asked = asked_instead(request, catalog)
    return f"Decided by {by}." + (f" You asked for {asked}." if asked else "")


def decided_already(request: UpgradeRequest, catalog: Catalog) -> str:
    if request.status == "withdrawn":
        return f"This request was withdrawn already. {request.message}".strip()
    by = f" by {request.decided_by}" if request.decided_by else ""
    terms = f": {summary_of(request.wish, catalog)}" if request.status == "approved" else ""
    return f"This request was {request.status} already{by}{terms}."
