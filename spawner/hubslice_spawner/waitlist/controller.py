"""Moves the waitlist: offers each person their place, and passes on what is not claimed.

A place is promised as soon as it is free. This turns the promise into a hold with an end.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from hubslice_config import Catalog

from ..cluster.own_pods import OwnPods
from ..cluster.view import ClusterView
from ..hub.people import People
from ..notices.notice import called
from ..policy.errors import Refused
from ..policy.grants import HOUR
from ..policy.payers import teams_to_choose_from
from ..policy.people import Person
from ..policy.words import exact_duration
from ..signals import Changes
from ..store.cached_table import CachedTable
from ..store.waitlist import WaitlistEntry
from ..store.workloads import Run
from ..workloads.drivers import Drivers, Phase
from .actions import WaitlistActions
from .notices import WaitlistNotices
from .prospects import Prospects, estimate_anew
from .waitlist import Obstacle, Waitlist

_RECHECK_SECONDS = 5


@dataclass
class WaitlistController:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _people: People
    _table: CachedTable[WaitlistEntry]
    _editing: asyncio.Lock
    _waitlist: Waitlist
    _prospects: Prospects
    _notices: WaitlistNotices
    _actions: WaitlistActions
    _drivers: Drivers
    _pods: OwnPods
    _view: ClusterView
    _changes: Changes

    def __post_init__(self) -> None:
        self._checked: dict[int, int] = {}
        self._estimated: dict[int, object] = {}
        # A hold does not run out while the hub is down, nor during a first try at starting.
        self._to_renew = set(self._table.items)
        self._overran: set[int] = set()
        self._to_start: set[int] = set()
        self._volumes_seen: dict[int, object] = {}
        self._served: set[int] = set()
        self._took = 0.0
        self._checked_under = self._catalog()

    def note_answer(self, run: Run) -> None:
        number = self._waitlist.number_of(run.stamp.account)
        if number and run.id in self._waitlist.runs_of(self._table.items[number]):
            self._served.add(number)
            self._checked.pop(number, None)
            self._changes.notify()

    async def rest(self) -> None:
        await asyncio.sleep(max(0.05, 4 * self._took))
        await self._changes.wait(seconds=0.5 if self._table.items else None)

    async def reconcile(self) -> None:
        began, entries = time.monotonic(), self._table.items
        self._checked = {n: at for n, at in self._checked.items() if n in entries}
        self._estimated = {n: terms for n, terms in self._estimated.items() if n in entries}
        self._overran &= entries.keys()
        self._served &= entries.keys()
        self._to_renew &= entries.keys()
        self._to_start &= entries.keys()
        self._volumes_seen = {n: it for n, it in self._volumes_seen.items() if n in entries}
        if self._checked_under is not self._catalog():
            self._checked, self._checked_under = {}, self._catalog()
        if not self._pods.live:
            return
        for number in list(entries):
            if number in entries and self._is_due(number):
                async with self._editing:
                    if number in entries:
                        await self._attend(number)
                await asyncio.sleep(0)
        self._took = min(time.monotonic() - began, 0.1)

    def _is_due(self, number: int) -> bool:
        """Those at the front at once, and the others now and then."""
        if self._waitlist.is_promised(number) or self._table.items[number].held_until:
            return True
        # Someone behind must not get a place that they could take by now.
        if number in self._waitlist.barred and self._waitlist.has_untold_holds():
            return True
        return not 0 <= self._clock() - self._checked.get(number, 0) < _RECHECK_SECONDS

    async def _attend(self, number: int) -> None:
        await self._follow_volumes(number)
        entry, now = self._table.items[number], self._clock()
        self._checked[number] = now
        person = self._people.with_account(entry.account)
        longest = self._catalog().waitlist.max_hours * HOUR
        if person is None:
            await self._table.remove(number)
        elif number in self._served or self._is_served(entry):
            await self._notices.note_served(person, number, entry)
            await self._table.remove(number)
        elif self._waitlist.is_taking_turn(entry):
            self._to_start.discard(number)
            if entry.held_until and now >= entry.held_until and number not in self._overran:
                self._overran.add(number)
                self._to_renew.add(number)
        elif not entry.held_until and now >= entry.joined_at + longest:
            await self._dismiss(number, person, "lapsed", after=exact_duration(longest))
        elif not self._drivers[entry.kind].exists(entry.workload):
            why = f"Your {called(entry.workload)} has been removed."
            await self._dismiss(number, person, "removed", why=why)
        elif problem := await self._estimate_anew(number, person):
            await self._lay_dormant(number, person, problem)
        else:
            await self._notices.follow_dormancy(person, number, entry, "")
            await self._follow_prospects(number, person)

    async def _follow_volumes(self, number: int) -> None:
        """Their server's pod shows them, as does that of a start which waits for a node."""
        entry = self._table.items[number]
        pod = self._pods.by_key.get(entry.pod_key)
        if pod is None or pod.stamp.account != entry.account:
            return
        seen = (pod.uid, pod.node, self._pods.whole(pod.key)["spec"].get("volumes"))
        if self._volumes_seen.get(number) != seen:
            await self._actions.note_volumes(number, pod)
            self._volumes_seen[number] = seen

    def _is_served(self, entry: WaitlistEntry) -> bool:
        """Once it runs. A start that fails, even with its pod ready, leaves them their place."""
        for pod in map(self._pods.going_on, self._waitlist.runs_of(entry)):
            instance = self._drivers.instance_in(pod) if pod and pod.ready else None
            if instance and instance.phase is Phase.RUNNING:
                return True
        return False

    async def _lay_dormant(self, number: int, person: Person, why: str) -> None:
        """An edit may be rolled back, so it costs nobody their position."""
        self._waitlist.bar(number, Obstacle(why, dormant=True))
        self._waitlist.seat(number, False)
        if self._table.items[number].held_until:
            await self._table.amend(number, held_until=None)
        await self._notices.follow_dormancy(person, number, self._table.items[number], why)

    async def _follow_prospects(self, number: int, person: Person) -> None:
        waitlist, entry = self._waitlist, self._table.items[number]
        obstacle = await self._prospects.obstacle(person, entry)
        waitlist.narrow(number, await self._prospects.pod_of(person, entry))
        # A place that is theirs alone is better than a seat that the group may take first.
        is_held = entry.held_until and waitlist.is_promised(number)
        if seated := not is_held and await self._prospects.has_seat(person, entry):
            waitlist.seat(number, True)
        waitlist.bar(number, None if seated else obstacle)
        if self._view.knows_capacity:
            has_place = seated or (not obstacle and self._prospects.has_place(number, entry))
            await self._follow_hold(number, person, has_place)
            waitlist.seat(number, seated)  # only now, or a lost seat's hold would take another's

    async def _follow_hold(self, number: int, person: Person, has_place: bool) -> None:
        entries, now = self._table.items, self._clock()
        renewed, until = number in self._to_renew, entries[number].held_until
        self._to_renew.discard(number)
        if has_place and (until is None or renewed):
            until = now + round(self._catalog().waitlist.hold_minutes * 60)
            await self._table.amend(number, held_until=until)
            entry = entries[number]
            if entry.auto_start and self._actions.is_stopped(entry):
                self._to_start.add(number)
            self._start_if_due(number, person)
            self._notices.send_offer(person, entry)
        elif until and not has_place:
            self._to_start.discard(number)
            await self._table.amend(number, held_until=None)
            why = self._waitlist.barred.get(number, Obstacle("The place is no longer free.")).reason
            await self._notices.record(person, number, entries[number], "hold_lost", why=why)
        elif until and not self._start_if_due(number, person) and now >= until:
            await self._dismiss(number, person, "passed_on")

    def _start_if_due(self, number: int, person: Person) -> bool:
        """An automatic start is made once for each hold, as soon as it is clear who pays."""
        entry = self._table.items[number]
        team = entry.options.get("team")
        if number not in self._to_start or teams_to_choose_from(self._catalog(), person, team):
            return False
        self._to_start.remove(number)
        if is_due := entry.auto_start and self._actions.is_stopped(entry):
            self._actions.start_unasked(person, number)
        return is_due

    async def _estimate_anew(self, number: int, person: Person) -> str:
        """After a change of catalog, groups or choices. Returns why they cannot have it."""
        entry = self._table.items[number]
        terms = (self._catalog(), person.groups, entry.options)
        if self._estimated.get(number) != terms:
            self._estimated[number] = terms
            try:
                estimate = await estimate_anew(self._drivers, entry)
            except Refused as refusal:
                del self._estimated[number]  # a hub's own menu may change without a sign
                return str(refusal)
            await self._table.amend(number, estimate=estimate.encode())
        return ""

    async def _dismiss(self, number: int, person: Person, code: str, **facts: str) -> None:
        entry = self._table.items[number]
        await self._table.remove(number)
        await self._notices.record(person, number, entry, code, options=entry.options, **facts)
