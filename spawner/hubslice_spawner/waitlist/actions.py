"""What people do on the waitlist: join it, leave it, and take their turn."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hubslice_config import Catalog

from ..admission.holdings import Holdings
from ..policy.decision import State
from ..policy.errors import Refused
from ..policy.grants import HOUR
from ..policy.people import Person, is_enforced
from ..policy.stamp import account_scope
from ..store.cached_table import CachedTable
from ..store.waitlist import WaitlistEntry
from ..store.workloads import WorkloadKey
from ..tasks import Tasks
from ..workloads.drivers import Drivers, StartFailure
from ..workloads.recorder import RunRecorder
from ..workloads.stopper import Stopper
from .notices import WaitlistNotices
from .prospects import Prospects
from .waitlist import Waitlist

log = logging.getLogger(__name__)

MAX_JOINS_AN_HOUR = 30


@dataclass
class WaitlistActions:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _table: CachedTable[WaitlistEntry]
    _editing: asyncio.Lock
    """Held by whoever changes the table on the strength of what it holds."""
    _waitlist: Waitlist
    _prospects: Prospects
    _notices: WaitlistNotices
    _holdings: Holdings
    _drivers: Drivers
    _recorder: RunRecorder
    _stopper: Stopper
    _tasks: Tasks

    def __post_init__(self) -> None:
        self._joins: Counter[str] = Counter()
        self._hour = 0

    async def join(
        self,
        person: Person,
        key: WorkloadKey,
        pod_key: str,
        options: dict[str, Any],
        auto_start: bool,
    ) -> None:
        """Joining the same line again changes the choices, and keeps the place."""
        template = options["profile"]
        self._count_join(person.account)
        choices: dict[str, Any] = {"kind": key.kind, "name": key.name, "pod_key": pod_key}
        choices |= {"options": options, "auto_start": auto_start}
        choices["estimate"] = await self._estimate(key, options)
        async with self._editing:
            held = self._holdings.of(account_scope(person.account))
            own = (held[each] for each in (pod_key, f"start:{pod_key}") if each in held)
            if any(stamp.template == template for stamp in own):
                raise Refused(409, "This server has that template already.")
            runs = tuple(stamp.run for stamp in held.values() if stamp.template == template)
            entry = WaitlistEntry(
                person.account, joined_at=self._clock(), earlier_runs=runs, **choices
            )
            decision = await self._prospects.decision(person, entry)
            if decision.position is None and decision.state is not State.AVAILABLE:
                status = 403 if decision.state in (State.OVER_QUOTA, State.ON_REQUEST) else 409
                raise Refused(status, f"{decision.status}. {decision.reason}")
            if not is_enforced(self._catalog(), person):
                raise Refused(409, "Limits are not enforced for you yet, so just start it.")
            if number := self._waitlist.number_of(person.account, template):
                await self._table.amend(number, **choices)
                return
            if other := self._waitlist.number_of(person.account):
                name = self._waitlist.entries[other].template
                raise Refused(409, f"You are in line for {name}. Leave that line first.")
            await self._notices.supersede(person, await self._table.add(entry), entry)
        if decision.state is State.FULL:  # demand that was not met, for reports and planning
            joined = decision._replace(refused=True, reason="Joined the line.")
            await self._recorder.note_refusal(
                key.kind, person, options.get("team"), template, joined
            )

    async def leave(self, person: Person) -> bool:
        """Whether they were in line."""
        async with self._editing:
            if number := self._waitlist.number_of(person.account):
                entry = self._waitlist.entries[number]
                await self._table.remove(number)
                await self._notices.supersede(person, number, entry)
        return number is not None

    def start(self, person: Person, replace: bool) -> None:
        """In the place that is held. Only with `replace` is what runs under its name stopped."""
        number = self._waitlist.number_of(person.account)
        if not (number and (entry := self._waitlist.entries[number]).held_until):
            raise Refused(409, "No place is held for you at the moment.")
        if self._waitlist.runs_of(entry):
            return  # a page that was left open: what runs is the new one
        if not replace and self._drivers[entry.kind].is_active(entry.workload):
            raise Refused(409, "Your server is running, and would have to be stopped.")
        if self._waitlist.begin_start(person.account):
            self._tasks.start(self._start(person, number, entry, replace))

    async def _start(
        self, person: Person, number: int, entry: WaitlistEntry, replace: bool
    ) -> None:
        driver = self._drivers[entry.kind]
        try:
            if replace and driver.is_active(entry.workload):
                await self._stopper.stop(entry.workload)
            failure = await driver.start(entry.workload, entry.options)
        except Exception:
            log.exception("HubSlice could not start the server of %s", person.name)
            failure = StartFailure("The hub did not take the start.")
        finally:
            self._waitlist.end_start(person.account)
        entry = self._waitlist.entries.get(number, entry)
        if failure:
            await self._notices.record(person, number, entry, "start_failed", why=failure.message)
        elif not replace:
            await self._notices.record(person, number, entry, "started")

    async def _estimate(self, key: WorkloadKey, options: dict[str, Any]) -> str:
        try:
            estimate = await self._drivers[key.kind].estimate(key, options)
        except ValueError as error:
            raise Refused(400, str(error)) from None
        if estimate is None:
            raise Refused(409, "Its size is set when it starts, so it has no line.")
        return estimate.encode()

    def _count_join(self, account: str) -> None:
        if self._hour != (hour := self._clock() // HOUR):
            self._hour, self._joins = hour, Counter()
        self._joins[account] += 1
        if self._joins[account] > MAX_JOINS_AN_HOUR:
            raise Refused(429, f"You have joined {MAX_JOINS_AN_HOUR} times within an hour.")
