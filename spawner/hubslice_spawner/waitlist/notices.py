"""What people are told of their place on the waitlist."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hubslice_config import Catalog

from ..cluster.own_pods import OwnPods
from ..notices.notice import Kind, Moment, Notice, Text
from ..notices.notifier import Notifier
from ..policy.grants import HOUR
from ..policy.payers import choice_in_words, teams_to_choose_from
from ..policy.people import Person
from ..policy.turns import time_in_words
from ..signals import Changes
from ..store.events import WORDED, Event, Events
from ..store.ledger import Ledger
from ..store.waitlist import WaitlistEntry
from ..store.workloads import WorkloadKey
from .waitlist import Waitlist

_TOPIC = "waitlist"
_SHOWN_SECONDS = 24 * HOUR
_WORDS = {
    "removed": "You have left the line for {title}. {why}",
    "lapsed": "Your place in line for {title} has lapsed after {after}.",
    "passed_on": "{title} was held for you, and has passed on, since it was not started.",
    "hold_lost": "{title} is not held for you any more, but you keep your place in line. {why}",
    "dormant": "You keep your place in line for {title}, in case it comes back. {why}",
    "started": "{title} was started for you.",
    "start_failed": "{title} did not start, so try it yourself. {why}",
    WORDED: "{message}",
}
_MISSED = ("lapsed", "passed_on")
_OF_A_PAST_ENTRY = (*_MISSED, "removed", WORDED)
_SERVED = ("started", "served")


@dataclass
class WaitlistNotices:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _waitlist: Waitlist
    _events: Events
    _ledger: Ledger
    _pods: OwnPods
    _notifier: Notifier
    _changes: Changes

    async def notices_of(self, person: Person, only: WorkloadKey | None) -> list[Notice]:
        return list(filter(None, [self.notice_of(person.account), self._team_notice(person)]))

    def _team_notice(self, person: Person) -> Notice | None:
        if (number := self._waitlist.number_of(person.account)) is None:
            return None
        entry, catalog = self._waitlist.entries[number], self._catalog()
        teams = teams_to_choose_from(catalog, person, entry.options.get("team"))
        if not teams or self._waitlist.runs_of(entry):
            return None
        where = (
            f"Do so on the Waitlist page, where you wait for {catalog.title_of(entry.template)}."
        )
        text = (f"{choice_in_words(teams)} {where}",)
        return Notice(f"waitlist:team:{number}", entry.joined_at, "info", "warning", "team", text)

    def notice_of(self, account: str) -> Notice | None:
        number, (key, event) = self._waitlist.number_of(account), self._last_event(account)
        if number is None:
            return self._news(event) if key and event and self._outlasts_entry(key, event) else None
        entry = self._waitlist.entries[number]
        # An event is about one entry, and one hold or the lack of one.
        about = event and (event.facts.get("number"), event.facts.get("held_until"))
        is_current = about == (number, entry.held_until)
        is_starting = self._waitlist.is_starting(entry)
        if not entry.held_until:
            return self._news(event) if event and is_current else None
        if event and is_current and event.code == "started":
            return self._news(event) if self._pods.going_on(event.run) else None
        if self._waitlist.runs_of(entry) and not is_starting:
            return None
        if event and is_current and not is_starting:
            return self._news(event, "offer")
        since = entry.held_until - round(self._catalog().waitlist.hold_minutes * 60)
        name, text = f"offer:{number}:{entry.held_until}:{is_starting}", self._offer(entry)
        return Notice(name, since, "offer", "success", "offer", text)

    def send_offer(self, person: Person, entry: WaitlistEntry) -> None:
        self._notifier.of_waitlist(person.name, self._offer(entry))

    async def record(
        self,
        person: Person,
        number: int,
        entry: WaitlistEntry,
        code: str,
        **facts: Any,
    ) -> None:
        facts |= {"template": entry.template, "number": number, "held_until": entry.held_until}
        event = Event(code, self._clock(), self._ledger.workload(entry.workload).last_run, facts)
        if code in _WORDS:
            self._notifier.of_waitlist(person.name, self._words(event))
        await self._events.record(entry.workload, _TOPIC, event)
        self._changes.notify()

    async def note_served(self, person: Person, number: int, entry: WaitlistEntry) -> None:
        if not self.was_served(person.account):
            await self.record(person, number, entry, "served")

    def was_served(self, account: str) -> bool:
        return self.served_with(account) is not None

    def served_with(self, account: str) -> WorkloadKey | None:
        """The workload with which they took their last turn, while that run goes on."""
        key, event = self._last_event(account)
        return key if event and event.code in _SERVED and self._pods.going_on(event.run) else None

    def lost_place(self, account: str) -> tuple[WorkloadKey, dict[str, Any]] | None:
        """What they had waited for, for as long as they are told that it has passed or lapsed."""
        key, event = self._last_event(account)
        if key and event and event.code in _MISSED and self._outlasts_entry(key, event):
            return key, event.facts.get("options", {}) | {"profile": event.facts.get("template")}
        return None

    async def supersede(self, person: Person, number: int, entry: WaitlistEntry) -> None:
        """They have joined or left, so what they were told before is over."""
        if (event := self._last_event(person.account)[1]) and event.code != "superseded":
            await self.record(person, number, entry, "superseded")

    async def follow_dormancy(
        self, person: Person, number: int, entry: WaitlistEntry, why: str
    ) -> None:
        """Tells them once that their place lies dormant. An empty `why` takes that back."""
        _, event = self._last_event(person.account)
        is_told = event and (event.code, event.facts.get("number")) == ("dormant", number)
        if why and not is_told:
            await self.record(person, number, entry, "dormant", why=why)
        elif is_told and not why:
            await self.supersede(person, number, entry)

    def _last_event(self, account: str) -> tuple[WorkloadKey, Event] | tuple[None, None]:
        found = [(key, event) for key, topic, event in self._events.of(account) if topic == _TOPIC]
        return max(reversed(found), key=lambda each: each[1].at) if found else (None, None)

    def _outlasts_entry(self, key: WorkloadKey, event: Event) -> bool:
        if event.code == "started":
            holds = self._pods.going_on(event.run) is not None
        elif event.code == "start_failed":
            holds = event.run == self._ledger.workload(key).last_run
        else:
            holds = event.code in _OF_A_PAST_ENTRY
        return holds and self._clock() < event.at + _SHOWN_SECONDS

    def _news(self, event: Event, kind: Kind = "info") -> Notice | None:
        if event.code not in _WORDS:
            return None
        key, text = f"waitlist:{event.code}:{event.at}", self._words(event)
        return Notice(key, event.at, kind, "info", event.code, text, is_news=kind == "info")

    def _words(self, event: Event) -> Text:
        title = self._catalog().title_of(event.facts.get("template", ""))
        return (_WORDS[event.code].format(title=title, **event.facts),)

    def _offer(self, entry: WaitlistEntry) -> Text:
        catalog, until = self._catalog(), entry.held_until
        opening = f"Your turn: {catalog.title_of(entry.template)} is"
        if until is None or self._waitlist.is_starting(entry):
            return (f"{opening} being started for you.",)
        end = Moment(until, time_in_words(until, self._clock(), catalog.time_zone))
        return f"{opening} held for you until ", end, "."
