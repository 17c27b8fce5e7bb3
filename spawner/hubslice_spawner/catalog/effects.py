"""What another catalog would mean for the servers, people and nodes of this moment."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hubslice_config import Catalog
from hubslice_config.quantities import some_of

from ..admission.quotas import QuotaTracker
from ..admission.sizing import Candidate
from ..admission.starts import Admission
from ..hub.people import People, owner_of
from ..pacing import in_turns
from ..policy.decision import State, capacity_of
from ..policy.grants import Wish
from ..policy.people import NOBODY, Person, is_enforced
from ..policy.quota import Limit
from ..policy.stops import Stop
from ..policy.words import duration, name_of, show
from ..store.workloads import Run
from ..workloads.stop_planner import StopPlanner
from .changes import dropped_limits, opened_templates

_DETAILS_SHOWN = 20
_SAME_MOMENT_SECONDS = 60


class Effect(NamedTuple):
    kind: str
    """`warning` or `info`."""
    message: str
    details: Sequence[str] = ()


class Judges(NamedTuple):
    """The parts that apply one catalog."""

    catalog: Catalog
    quotas: QuotaTracker
    admission: Admission
    stops: StopPlanner


class Present(NamedTuple):
    """What a catalog would meet."""

    now: int
    people: People
    runs: list[Run]
    wishes: list[Wish]
    """Of the requests that wait, and the grants in force."""


async def effects_of(
    present: Present,
    in_force: Judges,
    trial: Judges,
    candidates: Iterable[Candidate],
    accounts: set[str],
) -> list[Effect]:
    """Warnings come first.

    `candidates` are the trial's templates, and `accounts` may be over a limit without a server.
    """
    runs = present.runs
    effects = [
        *await _over_limits(
            present.people, in_force, trial, accounts | {run.stamp.account for run in runs}
        ),
        *await _earlier_stops(present, in_force, trial),
        *await _misfits(trial, candidates),
        *_lifted(in_force.catalog, trial.catalog),
        *_templates(present, in_force.catalog, trial.catalog),
    ]
    return sorted(effects, key=lambda effect: effect.kind != "warning")


async def _over_limits(
    people: People, in_force: Judges, trial: Judges, accounts: set[str]
) -> list[Effect]:
    async def newly_over(person: Person, teams: list[str]) -> str:
        was, would = [await _exceeded(each.quotas, person, teams) for each in (in_force, trial)]
        return ", ".join(
            f"{name_of(resource)}: {show(limit, limit.used)} of {show(limit, limit.limit)}"
            for resource, limit in would.items()
            if limit.limit is not None and resource not in was
        )

    persons = [
        f"{person.name} ({over})"
        async for account in in_turns(accounts)
        if (person := people.with_account(account)) and (over := await newly_over(person, []))
    ]
    teams = [
        f"{team} ({over})"
        async for team in in_turns(trial.catalog.teams)
        if (over := await newly_over(NOBODY, [team]))
    ]
    return [
        _listing(f"{_count(len(names), *words)} would be over quota.", sorted(names))
        for names, words in ((persons, ("person", "people")), (teams, ("team", "teams")))
        if names
    ]


async def _exceeded(quotas: QuotaTracker, person: Person, teams: list[str]) -> dict[str, Limit]:
    """The team's limits, or without one the person's own."""
    return {
        limit.resource: limit
        for limit in quotas.status(await quotas.payers(person, teams)).limits
        if bool(limit.team) == bool(teams) and limit.limit is not None and limit.used > limit.limit
    }


async def _earlier_stops(present: Present, in_force: Judges, trial: Judges) -> list[Effect]:
    sooner, planned = await _stops(present, trial), await _stops(present, in_force)
    stopped = [
        (stop, name)
        for name, stop in sooner.items()
        if name not in planned or stop.at < planned[name].at - _SAME_MOMENT_SECONDS
    ]
    if not stopped:
        return []
    now = present.now
    details = [
        f"{name}: {f'in {duration(stop.at - now)}' if stop.at > now else 'after a warning'}, "
        f"told that {stop.reason}"
        for stop, name in sorted(stopped)
    ]
    return [_listing(f"{_servers(len(stopped))} would be stopped sooner.", details)]


async def _stops(present: Present, judges: Judges) -> dict[str, Stop]:
    stops = {}
    async for run in in_turns(present.runs):
        owner = owner_of(present.people, run)
        if is_enforced(judges.catalog, owner) and (stop := await judges.stops.earliest(run)):
            stops[f"{owner.name}/{run.name}".rstrip("/")] = stop
    return stops


async def _misfits(trial: Judges, candidates: Iterable[Candidate]) -> list[Effect]:
    effects, unjudged = [], []
    async for candidate in in_turns(candidates):
        ask, availability = trial.admission.assess(candidate)
        if availability.free is None:
            unjudged.append(candidate.name)
        elif capacity_of(ask, availability).state in (State.NEVER_FITS, State.UNKNOWN):
            effects.append(
                Effect("warning", f"`{candidate.name}` would fit no node.", [availability.cause])
            )
    if unjudged:
        effects.append(Effect("info", f"The hub cannot tell what fits for {_named(unjudged)}."))
    return effects


def _lifted(former: Catalog, new: Catalog) -> Iterator[Effect]:
    if dropped := dropped_limits(former, new):
        yield _listing(f"{_count(len(dropped), 'limit', 'limits')} would go.", dropped)
    if opened := opened_templates(former, new):
        yield Effect("warning", f"{_named(opened)} would be open to more people.")
    if former.mode != new.mode:
        what = "hold for everyone" if new.mode == "enforce" else "hold only for pilot groups"
        yield Effect("warning", f"Limits would {what}.")
    if former.currency and former.currency != new.currency:
        yield Effect("warning", f"Budgets would no longer count costs in {former.currency}.")


def _templates(present: Present, former: Catalog, new: Catalog) -> Iterator[Effect]:
    running = Counter(run.stamp.template for run in present.runs)
    promised = Counter(wish.template for wish in present.wishes if wish.kind == "template")
    unused: dict[str, list[str]] = {
        "be added": [name for name in new.templates if name not in former.templates]
    }
    for name, template in former.templates.items():
        after = new.templates.get(name)
        if after and (after, new.pool_of(after)) == (template, former.pool_of(template)):
            continue
        fate, stranded = ("change", 0) if after else ("go", promised[name])
        sentences = [f"`{name}` would {fate}."]
        if running[name]:
            sentences.append(f"{_servers(running[name])} would keep the present size.")
        if stranded:
            them = _count(stranded, "request or grant", "requests or grants")
            sentences.append(f"{them} for it would be of no use.")
        if running[name] or stranded:
            yield Effect("warning" if stranded else "info", " ".join(sentences))
        else:
            unused.setdefault(fate, []).append(name)
    for fate, names in unused.items():
        if names:
            yield Effect("info", f"{_named(names)} would {fate}.")


def _listing(message: str, details: list[str]) -> Effect:
    more = len(details) - _DETAILS_SHOWN
    return Effect("warning", message, details[:_DETAILS_SHOWN] + [f"and {more} more"] * (more > 0))


def _named(names: list[str]) -> str:
    return some_of([f"`{name}`" for name in names])


def _servers(number: int) -> str:
    return _count(number, "running server", "running servers")


def _count(number: int, one: str, several: str) -> str:
    return f"{number} {one if number == 1 else several}"
