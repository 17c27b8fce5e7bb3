"""What each server reserves, against what it reports using."""

from typing import Any, Literal, NamedTuple

from hubslice_config.quantities import GIB

from ...hub.people import owner_of
from ...notices.notice import Notice
from ...pacing import in_turns
from ...parts import Parts
from ...store.workloads import Run
from ...workloads.notices import WorkloadNotices
from ...workloads.usage import Reading
from ..answers import console as answers
from ..forms import Name
from ..models import iso
from .listing import SortedListing, names_of
from .viewer import Viewer

_IN_CARDS = {"gpus": 1, "cpu": 1 / 32, "memory": 1 / (256 * GIB)}
"""What each unit weighs in a server's waste."""


class ServersQuery(SortedListing):
    sort: Literal["waste", "gpus", "cpu", "memory", "hours", "name"] = "waste"
    team: Name = ""
    user: Name = ""


class Owners:
    """The present names of many runs' owners, without loading each from the hub."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._running = parts, parts.people.running_servers()

    def of(self, run: Run) -> str:
        # Only after a rename, or for a stray, is the name that the run began with in doubt.
        is_current = (run.user_name, run.name) in self._running
        return run.user_name if is_current else owner_of(self._parts.people, run).name


class Row(NamedTuple):
    run: Run
    owner: str
    reading: Reading | None

    def reserved(self, resource: str) -> float:
        return float(self.run.stamp.charge[resource])

    def used(self, resource: str) -> float | None:
        """A GPU's use is in cards: half of the time on a 2/7 slice is 1/7."""
        if self.reading is None:
            return None
        if resource != "gpus":
            return self.reading.cpu if resource == "cpu" else self.reading.memory
        return None if self.reading.gpu is None else self.reading.gpu * self.reserved("gpus")

    def unused(self, resource: str) -> float | None:
        used = self.used(resource)
        return None if used is None else max(self.reserved(resource) - used, 0)

    @property
    def waste(self) -> float | None:
        """In cards, over the figures that were measured."""
        parts = [
            unused * weight
            for resource, weight in _IN_CARDS.items()
            if (unused := self.unused(resource)) is not None
        ]
        return sum(parts) if parts else None


async def list_servers(viewer: Viewer, query: ServersQuery) -> answers.Servers:
    viewer, parts = viewer.narrowed_to(query.team), viewer.parts
    now, owners = parts.clock(), Owners(parts)
    user = query.user and parts.people.normalize(query.user)
    found: list[tuple[Any, Row]] = []
    async for run in in_turns(parts.ledger.runs.values()):
        stamp = run.stamp
        if not (viewer.sees(stamp.team) and (server := parts.pods.by_run.get(run.id))):
            continue
        owner = owners.of(run)
        words = (owner, stamp.kind, run.name, stamp.team, stamp.pool, server.node)
        if user in ("", owner) and query.finds(*words, *names_of(parts.catalog, stamp.template)):
            row = Row(run, owner, parts.usage.recent(stamp.run, now))
            found.append((_sort_value(row, query.sort, now), row))
    found.sort(key=lambda pair: (pair[1].owner, pair[1].run.name))
    rows = query.sorted(found, lambda pair: pair[0])
    models = [await server_model(parts, row) async for _, row in in_turns(query.page_of(rows))]
    return answers.Servers(*query.extent(rows), models)


def _sort_value(row: Row, sort: str, now: int) -> Any:
    match sort:
        case "name":
            return row.owner.casefold()
        case "hours":
            return row.run.started_at and now - row.run.started_at
        case "waste":
            return row.waste
    return row.unused(sort)


def row_of(parts: Parts, run: Run) -> Row:
    return Row(run, owner_of(parts.people, run).name, parts.usage.recent(run.id, parts.clock()))


async def server_model(parts: Parts, row: Row) -> answers.Server:
    run, stamp, reading = row.run, row.run.stamp, row.reading
    server, warning, charge = (
        parts.pods.by_run.get(run.id),
        await _last_warning(parts.workload_notices, run),
        stamp.charge,
    )
    state: answers.ServerState
    if run.stop_code or server is None or not parts.pods.going_on(run.id):
        state = "stopping"
    else:
        is_up = run.started_at is not None and parts.pods.is_working(server)
        state = "running" if is_up else "starting"
    return answers.Server(
        run=stamp.run,
        kind=stamp.kind,
        user=row.owner,
        server=run.name,
        team=stamp.team,
        template=stamp.template,
        pool=stamp.pool,
        node=(server and server.node) or None,
        state=state,
        started=iso(run.started_at, parts.catalog),
        reserved=answers.Amounts(charge["gpus"], charge["cpu"], charge["memory"]),
        used=answers.Use(
            row.used("gpus"),
            row.used("cpu"),
            row.used("memory"),
            reading.gpu_memory if reading else None,
        ),
        unused=answers.Amounts(row.unused("gpus"), row.unused("cpu"), row.unused("memory")),
        simulated=parts.usage.is_simulated(stamp.run),
        waste=row.waste,
        fully_measured=all(row.used(r) is not None for r in _IN_CARDS if row.reserved(r)),
        warning=answers.OwnerWarning(iso(warning.at, parts.catalog), warning.message)
        if warning
        else None,
    )


async def _last_warning(notices: WorkloadNotices, run: Run) -> Notice | None:
    """An admin's, or that of a forced stop."""
    of_stops = await notices.warnings_of(run) if run.warnings else []
    given = [notices.admins_warning_of(run), *(it for it in of_stops if it.kind == "warning")]
    return max(filter(None, given), key=lambda each: each.at, default=None)
