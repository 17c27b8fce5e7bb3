"""All that a person is told now. Each feature works out its notices from the present state."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from ..policy.people import Person
from ..store.workloads import WorkloadKey
from .notice import NEWS_SECONDS, Notice

LAST_RUN = "last_run"
"""The code of a notice on how the run before ended. The hub's pages showed it at the time."""


class NoticeSource(Protocol):
    async def notices_of(self, person: Person, only: WorkloadKey | None) -> Iterable[Notice]:
        """With `only`, none about their other workloads."""


class NoticeBoard:
    def __init__(self, sources: Sequence[NoticeSource], clock: Callable[[], int]) -> None:
        self._sources, self._clock = sources, clock

    async def for_pages(self, person: Person) -> list[Notice]:
        return [notice for notice in await self._all(person, None) if notice.code != LAST_RUN]

    async def for_workload(self, person: Person, key: WorkloadKey, running: bool) -> list[Notice]:
        """Someone who is at work in it is spared old news."""
        since = self._clock() - NEWS_SECONDS
        return [
            notice
            for notice in await self._all(person, key)
            if not (running and notice.is_news and notice.at <= since)
        ]

    async def _all(self, person: Person, only: WorkloadKey | None) -> list[Notice]:
        """Newest first."""
        found = [
            notice for source in self._sources for notice in await source.notices_of(person, only)
        ]
        return sorted(found, key=lambda notice: -notice.at)
