"""Where the owner's requests stand, which decides how often the hub is asked."""

from collections.abc import Iterable

from hubslice.hub.client import Json

UNSETTLED = ("pending", "applying")


def stage_of(request: Json) -> str:
    """Its progress once it is approved, and otherwise its status."""
    return str(request["progress"]["state"] if request["progress"] else request["status"])


def stages_of(requests: Iterable[Json]) -> dict[int, str]:
    return {request["id"]: stage_of(request) for request in requests}
