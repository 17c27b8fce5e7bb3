"""Noticing when a request moves on. The hub tells only where each one stands."""

from collections.abc import Sequence
from datetime import UTC, datetime

from hubslice.hub.client import Json

UNSETTLED = ("pending", "applying")


def stage_of(request: Json) -> str:
    """Its progress once it is approved, and otherwise its status."""
    return str(request["progress"]["state"] if request["progress"] else request["status"])


class RequestNews:
    """`moved_at` has the time when each request was first seen at its present stage."""

    def __init__(self) -> None:
        self.moved_at: dict[int, datetime] = {}
        self._stages: dict[int, str] | None = None

    @property
    def expected(self) -> bool:
        return any(stage in UNSETTLED for stage in (self._stages or {}).values())

    def update(self, requests: Sequence[Json]) -> bool:
        """Whether any has moved."""
        stages = {request["id"]: stage_of(request) for request in requests}
        before = self._stages
        if before is None:
            # What was over before this server started is no news.
            before = {each["id"]: stage_of(each) for each in requests if not each["progress"]}
        moved = [number for number, stage in stages.items() if before.get(number) != stage]
        earlier = {number: at for number, at in self.moved_at.items() if number in stages}
        self.moved_at = earlier | dict.fromkeys(moved, datetime.now(UTC))
        self._stages = stages
        return bool(moved)
