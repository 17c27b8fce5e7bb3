"""What people do on the waitlist: join it, leave it, and take their turn."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from hubslice_config import Catalog

from ..admission.holdings import Holdings
from ..admission.sizing import Candidate
from ..cluster.own_pods import OwnPods
from ..cluster.workload_pod import WorkloadPod
from ..policy.decision import State
from ..policy.errors import Refused
from ..policy.grants import HOUR
from ..policy.payers import with_paying_team
from ..policy.people import Person, is_enforced, teams_of
from ..policy.stamp import account_scope
from ..store.cached_table import CachedTable
from ..store.ledger import Ledger
from ..store.waitlist import WaitlistEntry
from ..store.workloads import WorkloadKey
from ..tasks import Tasks
from ..workloads.drivers import Drivers
from ..workloads.recorder import RunRecorder
from ..workloads.restart_plans import Plan, RestartPlanner
from ..workloads.restarts import Restarts
from .notices import WaitlistNotices
from .prospects import Prospects, estimate_anew
from .reach import reach_of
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
    _ledger: Ledger
    _pods: OwnPods
    _planner: RestartPlanner
    _restarts: Restarts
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
        move: bool = False,
    ) -> None:
        """Joining the same line again changes the choices, and keeps the place.

        Only with `move` does this take the place that they have for another server or template.
        """
        template = options["profile"]
        self._count_join(person.account)
        choices: dict[str, Any] = {"kind": key.kind, "name": key.name, "pod_key": pod_key}
        choices |= {"options": options, "auto_start": auto_start}
        choices["estimate"] = await self._estimate(key, options)
        async with self._editing:
            held = self._holdings.of(account_scope(person.account))
            own = (held[each] for each in (pod_key, f"start:{pod_key}") if each in held)
            if any(stamp.template == template for stamp in own):
                if self._has_taken_turn(person, key, options):
                    return  # the same call again, after an automatic start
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
            if number := self._waitlist.number_of(person.account):
                former = self._waitlist.entries[number]
                if (former.workload, former.template) != (key, template):
                    self._require_movable(former, move)
                if former.template == template:
                    if former.pod_key != pod_key:
                        choices["reach"] = ""  # another server has other volumes
                    await self._table.amend(number, **choices)
                    return
                await self._table.remove(number)
            await self._notices.supersede(person, await self._table.add(entry), entry)
        if decision.state is State.FULL:  # demand that was not met, for reports and planning
            joined = decision._replace(refused=True, reason="Joined the line.")
            await self._recorder.note_refusal(
                key.kind, person, options.get("team"), template, joined
            )

    def _has_taken_turn(self, person: Person, key: WorkloadKey, options: dict[str, Any]) -> bool:
        """With these very choices."""
        if entry := self._waitlist.entry_of(person.account):
            is_same = (entry.workload, entry.options) == (key, options)
            return is_same and bool(self._waitlist.runs_of(entry))
        workload = self._ledger.workload(key)
        started = workload.options | {"team": workload.team}
        is_same = all(started.get(name) == str(value) for name, value in options.items())
        return is_same and self._notices.served_with(person.account) == key

    def _require_movable(self, entry: WaitlistEntry, move: bool) -> None:
        title = self._catalog().title_of(entry.template)
        if self._waitlist.is_taking_turn(entry):
            raise Refused(409, f"{title} is starting for you. Join again once it runs.")
        if not move:
            server = f"server {entry.name}" if entry.name else "your default server"
            raise Refused(
                409, f"You are in line for {title}, with {server}. Leave that line first."
            )

    async def leave(self, person: Person) -> None:
        async with self._editing:
            if number := self._waitlist.number_of(person.account):
                entry = self._waitlist.entries[number]
                await self._table.remove(number)
                await self._notices.supersede(person, number, entry)

    async def choose_team(self, person: Person, team: str) -> None:
        """They keep their place, and any hold."""
        if team not in teams_of(self._catalog(), person):
            raise Refused(400, f"You are not in team {team!r:.80}.")
        async with self._editing:
            if (number := self._waitlist.number_of(person.account)) is None:
                if self._notices.was_served(person.account):
                    return  # it comes with a start that is sent again
                raise Refused(409, "You are not in line.")
            options = self._waitlist.entries[number].options | {"team": team}
            await self._table.amend(number, options=options)

    async def start(self, person: Person, replace: bool, lose_home: bool = False) -> None:
        """In the place that is held. Only with `replace` is what runs under its name stopped."""
        # No hold is lost or passed on while its start is judged, and a second click waits its turn.
        async with self._editing:
            number = self._waitlist.number_of(person.account)
            if number is None and self._notices.was_served(person.account):
                return
            if not (number and (entry := self._waitlist.entries[number]).held_until):
                raise Refused(409, "No place is held for you at the moment.")
            if self._waitlist.is_taking_turn(entry):
                return  # a page that was left open: what runs is the new one
            options = with_paying_team(self._catalog(), person, entry.options)
            if self.is_stopped(entry):
                self._begin(person, number, self._start(entry.workload, options), "started")
            elif replace:
                await self._replace(person, number, entry, lose_home)
            else:
                raise Refused(409, "Your server is running, and would have to be stopped.")

    def is_stopped(self, entry: WaitlistEntry) -> bool:
        """And not just between the two halves of a restart."""
        key = entry.workload
        return not (self._drivers[key.kind].is_active(key) or self._restarts.under_way(key))

    def start_unasked(self, person: Person, number: int) -> None:
        """For an automatic start, which stops nothing."""
        entry = self._waitlist.entries[number]
        options = with_paying_team(self._catalog(), person, entry.options)
        self._begin(person, number, self._start(entry.workload, options), "started")

    async def note_volumes(self, number: int, pod: WorkloadPod) -> None:
        """So that they are offered only places where these can be mounted."""
        reach = reach_of(await self._planner.storage_of(pod))
        if reach != self._waitlist.entries[number].reach:
            await self._table.amend(number, reach=reach)

    async def plan(self, person: Person, entry: WaitlistEntry) -> Plan:
        """For replacing their running server. Raises Refused if the new start would be."""
        estimate = await estimate_anew(self._drivers, entry)
        candidate = Candidate(entry.template, estimate.spec, entry.kind)
        pod = self._pods.going_on(self._ledger.workload(entry.workload).last_run)
        if pod is None:
            raise Refused(409, "Your server is starting or stopping. Try again in a moment.")
        return await self._planner.plan(
            "waitlist", person, pod, entry.options, lambda _: (candidate, None)
        )

    async def _replace(
        self, person: Person, number: int, entry: WaitlistEntry, lose_home: bool
    ) -> None:
        """Nothing stops unless the new start is admitted, and the old comes back if it fails."""
        plan = await self.plan(person, entry)
        plan.require_consent(lose_home)
        if restart := self._restarts.begin(plan.workload, plan.restart, entry.template):
            self._begin(person, number, restart)

    def _start(self, key: WorkloadKey, options: dict[str, Any]) -> Awaitable[str]:
        async def start() -> str:
            failure = await self._drivers[key.kind].start(key, options)
            return failure.message if failure else ""

        return self._tasks.start(start())

    def _begin(self, person: Person, number: int, start: Awaitable[str], news: str = "") -> None:
        """`start` gives why it failed, and `news` is what they are told if it did not."""
        self._waitlist.starting.add(person.account)
        entry = self._waitlist.entries[number]
        self._tasks.start(self._follow(person, number, entry, start, news))

    async def _follow(
        self, person: Person, number: int, entry: WaitlistEntry, start: Awaitable[str], news: str
    ) -> None:
        try:
            failure = await start
        except Exception:
            log.exception("HubSlice could not start the server of %s", person.name)
            failure = "The hub did not take the start."
        finally:
            self._waitlist.starting.discard(person.account)
        entry = self._waitlist.entries.get(number, entry)
        if failure:
            await self._notices.record(person, number, entry, "start_failed", why=failure)
        elif news:
            await self._notices.record(person, number, entry, news)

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
