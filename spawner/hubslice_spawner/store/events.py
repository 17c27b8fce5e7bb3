"""What has happened to each workload, as codes and facts. They are worded when they are read."""

import asyncio
import logging
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy.exc import SQLAlchemyError

from . import tables
from .database import Database
from .encoding import decode, encode
from .workloads import WorkloadKey

log = logging.getLogger(__name__)

WORDED = "worded"
"""The code of an event from a release that kept only its words, which are the fact `message`."""
_RETRY_SECONDS = 5


class Event(Struct, frozen=True, omit_defaults=True):
    code: str
    at: int
    run: str = ""
    facts: dict[str, Any] = {}


class Events:
    """The latest on each topic, mirrored in memory. One that cannot be saved is saved later."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_account: dict[str, dict[tuple[WorkloadKey, str], Event]] = {}
        self._unsaved: dict[tuple[WorkloadKey, str], Event] = {}

    async def load(self) -> None:
        rows = await self._database.transact(lambda db: db.execute(tables.events.select()).all())
        for *key, topic, state in rows:
            workload = WorkloadKey(*key)
            own = self._by_account.setdefault(workload.account, {})
            own[workload, topic] = decode(state, Event)

    def get(self, workload: WorkloadKey, topic: str) -> Event | None:
        return self._by_account.get(workload.account, {}).get((workload, topic))

    def of(self, account: str) -> list[tuple[WorkloadKey, str, Event]]:
        """With their workloads and topics, in the order of recording."""
        return [(*slot, event) for slot, event in self._by_account.get(account, {}).items()]

    async def record(self, workload: WorkloadKey, topic: str, event: Event) -> None:
        own = self._by_account.setdefault(workload.account, {})
        own.pop((workload, topic), None)
        own[workload, topic] = self._unsaved[workload, topic] = event
        try:
            await self.reconcile()
        except SQLAlchemyError as error:
            log.warning("HubSlice will save an event later: %s", error)

    async def rest(self) -> None:
        await asyncio.sleep(_RETRY_SECONDS)

    async def reconcile(self) -> None:
        if not (batch := dict(self._unsaved)):
            return

        def write(db: sa.Connection) -> None:
            for (workload, topic), event in batch.items():
                slot = workload._asdict() | {"topic": topic}
                db.execute(tables.events.delete().filter_by(**slot))
                db.execute(tables.events.insert().values(**slot, state=encode(event)))

        await self._database.transact(write)
        self._unsaved = {k: it for k, it in self._unsaved.items() if batch.get(k) is not it}
