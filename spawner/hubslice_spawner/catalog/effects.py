"""What another catalog means for the servers, people, promises and nodes of this moment.

The parts that apply a catalog are asked under each of the two, and their answers are compared.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence, Set
from fractions import Fraction
from typing import NamedTuple

from hubslice_config import Catalog
from hubslice_config.quantities import format_cards, format_number, some_of

from ..admission.quotas import QuotaTracker
from ..admission.sizing import Candidate
from ..admission.starts import Admission
from ..hub.people import People, owner_of
from ..pacing import in_turns
from ..policy.availability import Availability
from ..policy.decision import Ask, State, capacity_of
from ..policy.people import NOBODY, Person, is_enforced
from ..policy.quota import Limit
from ..policy.stops import Stop
from ..policy.troubles import Heading, KeepsPromises, Trouble
from ..policy.words import duration, name_of, show
from ..store.workloads import Run
from ..workloads.drivers import Driver
from ..workloads.stop_planner import StopPlanner
from .changes import changed_budgets, changed_rates, dropped_limits, opened_templates

_DETAILS_SHOWN = 20
_SAME_MOMENT_SECONDS = 60
_STEEP = 2
"""A price that changes by this factor, either way, may well be a slip."""
_PEOPLE = Heading("person", "people", "be over quota")
_TEAMS = Heading("team", "teams", "be over quota")
_STOPPED = Heading("running server", "running servers", "be stopped sooner")
_GONE = Heading("limit", "limits", "go")
_LOOSENED = Heading("budget", "budgets", "work differently")
_RECOUNTED = Heading("template", "templates", "take more or less of a GPU")

Assessed = dict[str, tuple[Ask, Availability]]


class Effect(NamedTuple):
    kind: str
    """`warning` or `info`."""
    subject: str
    outcome: str
    """Follows "would" or "will"."""
    details: Sequence[str] = ()
    has_own_alert: bool = False

    def message(self, verb: str = "would") -> str:
        return f"{self.subject} {verb} {self.outcome}."


class Judges(NamedTuple):
    """The parts that apply one catalog."""

    catalog: Catalog
    driver: Driver
    quotas: QuotaTracker
    admission: Admission
    stops: StopPlanner
    features: Sequence[KeepsPromises]


class Present(NamedTuple):
    """What a catalog meets."""

    now: int
    people: People
    runs: list[Run]
    overspenders: Callable[[Catalog], Awaitable[set[str]]]


async def effects_of(present: Present, before: Judges, after: Judges) -> list[Effect]:
    """Both catalogs are in the names that the records have. Warnings come first."""
    was, now = await _assessed(before), await _assessed(after)
    effects = [
        *await _over_limits(present, before, after),
        *await _earlier_stops(present, before, after),
        *await _broken_promises(before, after),
        *_misfits(now, was),
        *_prices(before.catalog, after.catalog, was, now),
        *_lifted(before.catalog, after.catalog),
        *_regrouped(present.people, before.catalog, after.catalog),
        *_entries(present, before.catalog, after.catalog),
    ]
    return sorted(effects, key=lambda effect: effect.kind != "warning")


async def _assessed(judges: Judges) -> Assessed:
    return {
        name: judges.admission.assess(Candidate(name, estimate.spec if estimate else None))
        async for name, estimate in in_turns((await judges.driver.estimate_templates()).items())
    }


async def _over_limits(present: Present, before: Judges, after: Judges) -> list[Effect]:
    async def newly_over(person: Person, teams: list[str]) -> str:
        was, would = [await _exceeded(each.quotas, person, teams) for each in (before, after)]
        return ", ".join(
            f"{name_of(resource)}: {show(limit, limit.used)} of {show(limit, limit.limit)}"
            for resource, limit in would.items()
            if limit.limit is not None and resource not in was
        )

    accounts = {run.stamp.account for run in present.runs}
    terms = [(it.catalog.quotas, it.catalog.time_zone) for it in (before, after)]
    accounts |= await present.overspenders(after.catalog) if terms[0] != terms[1] else set()
    people = [
        f"{person.name} ({over})"
        async for account in in_turns(accounts)
        if (person := present.people.with_account(account))
        if (over := await newly_over(person, []))
    ]
    teams = [
        f"{team} ({over})"
        async for team in in_turns(after.catalog.teams)
        if (over := await newly_over(NOBODY, [team]))
    ]
    return [*_listing(_PEOPLE, sorted(people)), *_listing(_TEAMS, sorted(teams))]


async def _exceeded(quotas: QuotaTracker, person: Person, teams: list[str]) -> dict[str, Limit]:
    """The team's limits, or without one the person's own."""
    return {
        limit.resource: limit
        for limit in quotas.status(await quotas.payers(person, teams)).limits
        if bool(limit.team) == bool(teams) and limit.limit is not None and limit.used > limit.limit
    }


async def _earlier_stops(present: Present, before: Judges, after: Judges) -> Iterable[Effect]:
    stopped: list[tuple[Stop, str]] = []
    async for run in in_turns(present.runs):
        owner = owner_of(present.people, run)
        if stop := await _stop_of(run, owner, after):
            planned = await _stop_of(run, owner, before)
            if planned is None or stop.at < planned.at - _SAME_MOMENT_SECONDS:
                stopped.append((stop, f"{owner.name}/{run.name}".rstrip("/")))
    now = present.now
    details = [
        f"{name}: {f'in {duration(stop.at - now)}' if stop.at > now else 'after a warning'}, "
        f"told that {stop.reason}"
        for stop, name in sorted(stopped)
    ]
    return _listing(_STOPPED, details)


async def _stop_of(run: Run, owner: Person, judges: Judges) -> Stop | None:
    holds = is_enforced(judges.catalog, owner) and judges.stops.has_causes(run)
    return await judges.stops.earliest(run) if holds else None


async def _broken_promises(before: Judges, after: Judges) -> list[Effect]:
    async def troubles(judges: Judges) -> list[Trouble]:
        return [it for feature in judges.features for it in await feature.troubles()]

    known = {(it.heading, it.subject): it.degree for it in await troubles(before)}
    details: dict[Heading, list[str]] = {}
    for heading, subject, detail, degree in await troubles(after):
        if (heading, subject) not in known or degree > known[heading, subject]:
            details.setdefault(heading, []).append(detail)
    return [effect for each in details.items() for effect in _listing(*each)]


def _misfits(now: Assessed, was: Assessed) -> Iterator[Effect]:
    def fits_nowhere(ask: Ask, availability: Availability) -> bool:
        state = capacity_of(ask, availability).state
        return availability.free is not None and state in (State.NEVER_FITS, State.UNKNOWN)

    for name, (ask, availability) in now.items():
        if fits_nowhere(ask, availability):
            kind = "info" if name in was and fits_nowhere(*was[name]) else "warning"
            yield Effect(kind, f"`{name}`", "fit no node", [availability.cause])
    if unjudged := [name for name, (_, availability) in now.items() if availability.free is None]:
        yield Effect(
            "info",
            _named(unjudged),
            "be left to the scheduler, since the hub cannot tell what fits",
        )


def _prices(former: Catalog, new: Catalog, was: Assessed, now: Assessed) -> Iterator[Effect]:
    def changes(resource: str) -> list[tuple[str, Fraction, Fraction]]:
        kept = (name for name in now if name in was)
        found = ((it, was[it][0].charge[resource], now[it][0].charge[resource]) for it in kept)
        return [(name, old, amount) for name, old, amount in found if old != amount]

    hourly = [(f"an hour of {name}", old, rate) for name, old, rate in changes("cost")]
    if prices := [*changed_rates(former, new), *hourly]:
        is_steep = any(max(old, rate) >= _STEEP * min(old, rate) for _, old, rate in prices)
        details = [
            f"{what}: from {format_number(old, 6)} to {format_number(rate, 6)}"
            for what, old, rate in prices
        ]
        yield Effect("warning" if is_steep else "info", "Prices", "change", _shortened(details))
    shares = [
        f"{name}: from {format_cards(old)} to {format_cards(cards)}"
        for name, old, cards in changes("gpus")
    ]
    yield from (each._replace(kind="info") for each in _listing(_RECOUNTED, shares))


def _lifted(former: Catalog, new: Catalog) -> Iterator[Effect]:
    yield from _listing(_GONE, dropped_limits(former, new))
    if opened := opened_templates(former, new):
        yield Effect("warning", _named(opened), "be open to more people")
    if closed := opened_templates(new, former):
        yield Effect("warning", _named(closed), "be open to fewer people")
    if former.mode != new.mode:
        what = "hold for everyone" if new.mode == "enforce" else "hold only for pilot groups"
        yield Effect("warning", "Limits", what)
    yield from _listing(_LOOSENED, changed_budgets(former, new))


def _regrouped(people: People, former: Catalog, new: Catalog) -> Iterator[Effect]:
    for name in (it for it in former.teams if it in new.teams):
        old, group = (each.teams[name].group or name for each in (former, new))
        if old.casefold() != group.casefold():
            left = len((people.accounts_in(old) or set()) - (people.accounts_in(group) or set()))
            outcome = f"be the group `{group}`, and no longer `{old}`"
            detail = f"{_count(left, _PEOPLE)} out of the team, and free of its limits"
            yield Effect("warning", f"Team `{name}`", outcome, [detail] * bool(left))


def _entries(present: Present, former: Catalog, new: Catalog) -> Iterator[Effect]:
    running = Counter(run.stamp.template for run in present.runs)
    unused: dict[str, list[str]] = {
        "be added": [name for name in new.templates if name not in former.templates]
    }
    for name, template in former.templates.items():
        after = new.templates.get(name)
        if after and (after, new.pool_of(after)) == (template, former.pool_of(template)):
            continue
        fate = "change" if after else "go"
        if running[name]:
            keep = "keeps its" if running[name] == 1 else "keep their"
            outcome = f"{fate}. {_count(running[name], _STOPPED)} {keep} present size"
            yield Effect("info", f"`{name}`", outcome)
        else:
            unused.setdefault(fate, []).append(name)
    yield from (Effect("info", _named(names), fate) for fate, names in unused.items() if names)

    yield from _replaced("Team", former.teams.keys(), new.teams.keys())
    yield from _replaced("Pool", former.pools.keys(), new.pools.keys())


def _replaced(what: str, former: Set[str], new: Set[str]) -> Iterator[Effect]:
    """It may be a renaming that was not recognised."""
    if (gone := sorted(former - new)) and (
        added := sorted(it for it in new - former if " " not in it)
    ):
        advice = f"If it is {some_of(added)} now, give that one 'formerly' to keep its records."
        yield Effect("warning", f"{what} {_named(gone)}", "go", [advice])


def _listing(heading: Heading, details: list[str]) -> Iterator[Effect]:
    if details:
        subject, shown = _count(len(details), heading), _shortened(details)
        yield Effect("warning", subject, heading.outcome, shown, heading.has_own_alert)


def _shortened(details: list[str]) -> list[str]:
    more = len(details) - _DETAILS_SHOWN
    return details[:_DETAILS_SHOWN] + [f"and {more} more"] * (more > 0)


def _named(names: list[str]) -> str:
    return some_of([f"`{name}`" for name in names])


def _count(number: int, heading: Heading) -> str:
    return f"{number} {heading.one if number == 1 else heading.several}"
