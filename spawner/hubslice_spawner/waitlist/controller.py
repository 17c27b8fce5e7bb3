"""Moves the line: takes people in, offers each their place, and passes on what is not claimed.

Places are kept by the cluster view as soon as they are free. This tells people so.
"""

import asyncio
import time
from collections import Counter
from typing import Any, Protocol

from ..admission.gate import Candidate, Gate
from ..cluster.estimate import read_estimate
from ..hub.people import Person
from ..kinds.notebook.estimates import Outlines
from ..notices.notifier import Notifier
from ..policy.availability import Availability
from ..policy.decision import Decision, State, decide
from ..policy.grants import HOUR
from ..policy.stamp import account_scope
from ..policy.turns import time_in_words
from ..policy.words import duration
from ..store.journal import Intervention
from ..store.sharing import WaitlistEntry
from ..store.upgrade_requests import Refused
from .waitlist import Bar, hold_key

MAX_JOINS_AN_HOUR = 30
_RECHECK_SECONDS = 5


class Starter(Protocol):
    async def start(self, user: str, server: str, options: dict[str, Any]) -> str: ...

    async def stop_and_wait(self, user: str, server: str) -> None: ...


class WaitlistController:
    def __init__(self, gate: Gate, messenger: Notifier, hub: Starter, outlines: Outlines) -> None:
        self._outlines = outlines
        self._gate, self._line, self._messenger, self._hub = gate, gate.line, messenger, hub
        self.starting: set[str] = set()
        """The accounts for which we are starting a server."""
        self._turn = asyncio.Lock()
        self._checked: dict[int, int] = {}
        self._sized: dict[int, object] = {}
        # A hold does not run out while the hub is down, nor during a first try at starting.
        self._to_renew = set(gate.line.waiters.items)
        self._overran: set[int] = set()
        self._joins: Counter[str] = Counter()
        self._hour = 0
        self._took = 0.0

    async def rest(self) -> None:
        await asyncio.sleep(max(0.05, 4 * self._took))
        await self._gate.view.signals.wait(seconds=0.5 if self._line.waiters.items else None)

    async def join(
        self, person: Person, server: str, pod_key: str, options: dict[str, Any], auto_start: bool
    ) -> None:
        """Joining the same line again changes the choices, and keeps the place."""
        gate, line, template = self._gate, self._line, options["profile"]
        self._count_join(person.account)
        try:
            outline = await self._outlines.for_user(person.name, server, options)
        except ValueError as error:
            raise Refused(400, str(error)) from None
        if outline is None:
            raise Refused(409, "Its size is set when it starts, so it has no line.")
        async with self._turn:
            held = gate.view.holdings.of(account_scope(person.account))
            if any(
                held[k].template == template for k in (pod_key, f"start:{pod_key}") if k in held
            ):
                raise Refused(409, "This server has that template already.")
            runs = tuple(stamp.run for stamp in held.values() if stamp.template == template)
            choices: dict[str, Any] = {"server": server, "pod_key": pod_key, "options": options}
            choices |= {"outline": outline.encode(), "auto_start": auto_start}
            waiter = WaitlistEntry(
                person.account, joined_at=gate.clock(), earlier_runs=runs, **choices
            )
            decision = await self._judge(person, waiter, with_room=True)
            if decision.position is None and decision.state is not State.AVAILABLE:
                status = 403 if decision.state in (State.OVER_QUOTA, State.ON_REQUEST) else 409
                raise Refused(status, f"{decision.status}. {decision.reason}")
            if not gate.enforces(person):
                raise Refused(409, "Limits are not enforced for you yet, so just start it.")
            if number := line.number_of(person.account, template):
                await line.waiters.amend(number, **choices)
                return
            if other := line.number_of(person.account):
                name = line.waiters.items[other].template
                raise Refused(409, f"You are in line for {name}. Leave that line first.")
            await line.waiters.add(waiter)
            await self._messenger.tell_of_line(person.account, person.name, "", None)
        if decision.state is State.FULL:  # demand that was not met, for reports and planning
            who = (person.account, person.name, options.get("team"))
            why = (template, State.FULL.value, "Joined the line.")
            await gate.journal.record(Intervention(gate.clock(), "refusal", True, *who, *why))

    async def leave(self, person: Person) -> bool:
        """Whether they were in line."""
        async with self._turn:
            number = self._line.number_of(person.account)
            await self._dismiss(number or 0, person, None)
        return number is not None

    async def place_of(self, person: Person) -> tuple[WaitlistEntry, Decision] | None:
        number = self._line.number_of(person.account)
        waiter = self._line.waiters.items.get(number or 0)
        return (waiter, await self._judge(person, waiter, with_room=True)) if waiter else None

    def start(self, person: Person, replace: bool) -> None:
        """In the place that is held. Only with `replace` is a running server stopped for it."""
        number = self._line.number_of(person.account)
        if not (number and self._line.waiters.items[number].held_until):
            raise Refused(409, "No place is held for you at the moment.")
        waiter = self._line.waiters.items[number]
        if self._line.runs_of(waiter):
            return  # a page that was left open: the server that runs is the new one
        if not replace and self._gate.people.runs(person, waiter.server, None):
            raise Refused(409, "Your server is running, and would have to be stopped.")
        if person.account not in self.starting:
            self.starting.add(person.account)
            self._gate.view.in_background(self._start(person, waiter, replace))

    async def reconcile(self) -> None:
        began, waiters = time.monotonic(), self._line.waiters.items
        self._checked = {n: at for n, at in self._checked.items() if n in waiters}
        self._sized = {n: terms for n, terms in self._sized.items() if n in waiters}
        self._overran &= waiters.keys()
        self._to_renew &= waiters.keys()
        if not self._gate.view.knows_holdings:
            return
        for number in list(waiters):
            if self._is_due(number):
                async with self._turn:
                    if number in waiters:
                        await self._attend(number)
                await asyncio.sleep(0)
        self._took = min(time.monotonic() - began, 0.1)

    def _is_due(self, number: int) -> bool:
        """Those at the front at once, and the others now and then."""
        promises, waiters = self._gate.view.promises, self._line.waiters.items
        promises.settle()
        if number not in waiters or waiters[number].held_until or hold_key(number) in promises.held:
            return True
        # Someone behind must not get a place that they could take by now.
        if number in self._line.barred and self._line.has_untold_holds():
            return True
        return not 0 <= self._gate.clock() - self._checked.get(number, 0) < _RECHECK_SECONDS

    async def _attend(self, number: int) -> None:
        gate, line, waiters = self._gate, self._line, self._line.waiters
        waiter, now = waiters.items[number], gate.clock()
        self._checked[number] = now
        person = gate.people.with_account(waiter.account)
        if person is None:
            await waiters.remove(number)
            return
        if (runs := line.runs_of(waiter)) or waiter.account in self.starting:
            # A start that fails, even on its node, leaves them their place.
            servers = map(gate.server_of, filter(None, map(gate.ledger.runs.get, runs)))
            if any(server and server.ready for server in servers):
                await waiters.remove(number)
            elif waiter.held_until and now >= waiter.held_until and number not in self._overran:
                self._overran.add(number)
                self._to_renew.add(number)
            return
        title = self._title(waiter)
        if problem := await self._resize(number, person):
            await self._dismiss(number, person, f"You have left the line for {title}. {problem}")
            return
        longest = gate.catalog.waitlist.max_hours * HOUR
        if not waiter.held_until and now >= waiter.joined_at + longest:
            message = f"Your place in line for {title} has lapsed after {duration(longest)}."
            await self._dismiss(number, person, message)
            return

        waiter = waiters.items[number]
        decision, bar = await self._judge(person, waiter, with_room=False), None
        # A place that is theirs alone is better than a seat that the group may take first.
        is_held = waiter.held_until and hold_key(number) in gate.view.promises.held
        if seated := not is_held and await self._has_seat(person, waiter):
            line.seat(number, True)
        elif decision.refused:
            opens_at = gate.ask_and_room(self._candidate(waiter))[0].opening.opens_at
            bar = Bar(f"{decision.status}. {decision.reason}", opens_at)
        line.bar(number, bar)
        if gate.view.knows_capacity:
            has_place = seated or (not bar and self._has_place(number, waiter))
            await self._follow_hold(number, person, has_place)
            line.seat(number, seated)  # only now, or a lost seat's hold would take another's place

    async def _follow_hold(self, number: int, person: Person, has_place: bool) -> None:
        gate, waiters = self._gate, self._line.waiters
        waiter, now = waiters.items[number], gate.clock()
        title, account = self._title(waiter), person.account
        renewed, until = number in self._to_renew, waiter.held_until
        self._to_renew.discard(number)
        if has_place and (until is None or renewed):
            until = now + round(gate.catalog.waitlist.hold_minutes * 60)
            starts = waiter.auto_start and not gate.people.runs(person, waiter.server, None)
            await waiters.amend(number, held_until=until)
            end = time_in_words(until, now, gate.catalog.time_zone)
            news = "is being started for you" if starts else f"is held for you until {end}"
            await self._messenger.tell_of_line(
                account, person.name, "offer", f"Your turn: {title} {news}."
            )
            if starts and not gate.people.runs(person, waiter.server, None):
                self.start(person, replace=False)
        elif until and not has_place:
            await waiters.amend(number, held_until=None)
            cause = self._line.barred.get(number, Bar("The place is no longer free.")).reason
            message = (
                f"{title} is not held for you any more, but you keep your place in line. {cause}"
            )
            await self._messenger.tell_of_line(account, person.name, "info", message)
        elif until and now >= until:
            message = f"{title} was held for you, and has passed on, since it was not started."
            await self._dismiss(number, person, message)

    def _has_place(self, number: int, waiter: WaitlistEntry) -> bool:
        promises, key = self._gate.view.promises, hold_key(number)
        with promises.seen_by(key), self._gate.view.occupancy.without(waiter.pod_key):
            ask, room = self._gate.ask_and_room(self._candidate(waiter))
        return bool(room.free and key in promises.held) or bool(
            ask.nodes_to_come and not ask.opening.rest
        )

    async def _has_seat(self, person: Person, waiter: WaitlistEntry) -> bool:
        now, bookings = self._gate.clock(), self._gate.bookings.all.items.values()
        if any(each.is_open(now) and person.is_in(each.group) for each in bookings):
            return (await self._judge(person, waiter, with_room=True)).has_seat
        return False

    async def _judge(self, person: Person, waiter: WaitlistEntry, with_room: bool) -> Decision:
        """Net of the server that it would replace. Without room, as if there were some."""
        gate, candidate, teams = self._gate, self._candidate(waiter), self._gate.teams_of(person)
        named = waiter.options.get("team")
        payers = await gate.payers(person, [named] if named in teams else teams[:1])
        holdings = gate.view.holdings
        with holdings.without(holdings.of(account_scope(person.account)).keys() & {waiter.pod_key}):
            standing = gate.standing(payers)
        if with_room:
            return gate.decide(candidate, standing)
        return decide(gate.ask_and_room(candidate)[0], standing, Availability(1))

    async def _resize(self, number: int, person: Person) -> str:
        """After a change of the catalog or of their groups. Returns why they cannot have it."""
        waiter, terms = self._line.waiters.items[number], (self._gate.catalog, person.groups)
        if self._sized.get(number) != terms:
            self._sized[number] = terms
            try:
                outline = await self._outlines.for_user(person.name, waiter.server, waiter.options)
            except ValueError as error:
                return str(error)
            if outline:
                await self._line.waiters.amend(number, outline=outline.encode())
        return ""

    async def _start(self, person: Person, waiter: WaitlistEntry, replace: bool) -> None:
        try:
            if replace and self._gate.people.runs(person, waiter.server, None):
                await self._hub.stop_and_wait(person.name, waiter.server)
            failure = await self._hub.start(person.name, waiter.server, waiter.options)
        except Exception:
            self._gate.log.exception("HubSlice could not start the server of %s", person.name)
            failure = "The hub did not take the start."
        finally:
            self.starting.discard(person.account)
        message = f"{self._title(waiter)} was started for you."
        if failure:
            message = f"{self._title(waiter)} did not start, so try it yourself. {failure}"
        if failure or not replace:
            kind = "offer" if failure and self._line.number_of(person.account) else "info"
            await self._messenger.tell_of_line(person.account, person.name, kind, message)

    async def _dismiss(self, number: int, person: Person, message: str | None) -> None:
        await self._line.waiters.remove(number)
        await self._messenger.tell_of_line(person.account, person.name, "info", message)

    def _count_join(self, account: str) -> None:
        if self._hour != (hour := self._gate.clock() // HOUR):
            self._hour, self._joins = hour, Counter()
        self._joins[account] += 1
        if self._joins[account] > MAX_JOINS_AN_HOUR:
            raise Refused(429, f"You have joined {MAX_JOINS_AN_HOUR} times within an hour.")

    def _title(self, waiter: WaitlistEntry) -> str:
        return self._gate.catalog.title_of(waiter.template)

    @staticmethod
    def _candidate(waiter: WaitlistEntry) -> Candidate:
        return Candidate(waiter.template, read_estimate(waiter.outline).spec)
