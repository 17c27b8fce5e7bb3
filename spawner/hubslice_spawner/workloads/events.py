"""Records what happens to a workload, and tells its owner's receivers."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from hubslice_config import Catalog

from ..hub.people import People
from ..notices.notifier import Notifier
from ..signals import Changes
from ..store.events import Event, Events
from ..store.workloads import WorkloadKey
from .wording import words_for


class Topic(StrEnum):
    """An event displaces only an earlier one on its own topic."""

    ENDING = "ending"
    RESTART = "restart"
    SIZE = "size"
    ADMIN_WARNING = "admin_warning"


@dataclass
class WorkloadEvents:
    _catalog: Callable[[], Catalog]
    _people: People
    _table: Events
    _notifier: Notifier
    _changes: Changes

    def get(self, workload: WorkloadKey, topic: Topic, run_id: str) -> Event | None:
        event = self._table.get(workload, topic)
        return event if event and event.run == run_id else None

    async def record(self, workload: WorkloadKey, topic: Topic, event: Event) -> None:
        self.send(workload, event)
        await self._table.record(workload, topic, event)
        self._changes.notify()

    def send(self, workload: WorkloadKey, event: Event) -> None:
        """For what needs no record, since the pod or its node shows it."""
        if owner := self._people.with_account(workload.account):
            words = partial(words_for, event, self._catalog())
            self._notifier.of_workload(owner.name, workload, words)
