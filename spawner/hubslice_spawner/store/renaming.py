"""Gives every record that is still in use its new names, in one transaction."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace

from ..policy.grants import Wish
from ..policy.names import Names, Renaming
from . import Store, tables
from .audit import Step
from .bookings import Booking
from .encoding import decode, encode
from .grants import subject_of
from .names import last_ids, read_names, write_names
from .waitlist import WaitlistEntry
from .workloads import Workload

_MANY = 100  # SQLite limits the depth of an expression


async def rename(store: Store, renaming: Renaming, names: Names | None, step: Step | None) -> None:
    """`names` are those that follow, less this renaming. Without them, it is not a new one.

    Nothing is awaited between the change of the records in memory and the return.
    """

    def write(db: sa.Connection) -> Names:
        stored = read_names(db)
        if len(stored.renamings) > store.names.version:  # a commit whose answer was lost
            return stored
        for each in writes:
            each(db)
        _rename_grants(db, renaming)
        _rename_requests(db, renaming)
        if names is None:
            return store.names.current
        noted = replace(renaming, last_ids=last_ids(db))
        write_names(db, stored := replace(names, renamings=(*names.renamings, noted)))
        if step:
            step.write(db)
        return stored

    async with AsyncExitStack() as stack:
        writes = [
            await stack.enter_async_context(rewriting)
            for rewriting in (
                store.waitlist.rewriting(lambda it: _entry(renaming, it)),
                store.bookings.rewriting(lambda it: _booking(renaming, it)),
                store.ledger.rewriting(lambda it: _workload(renaming, it)),
            )
        ]
        store.names.use(await store.database.transact(write))
    store.grants.rename(renaming)
    pending = store.upgrade_requests.pending
    for number, request in pending.items():
        team = renaming.name("teams", request.team)
        pending[number] = request._replace(team=team, wish=renaming.wish(request.wish))


def _entry(renaming: Renaming, entry: WaitlistEntry) -> WaitlistEntry:
    return replace(entry, options=renaming.options(entry.options))


def _booking(renaming: Renaming, booking: Booking) -> Booking:
    template = renaming.name("templates", booking.template)
    return replace(booking, template=template, team=renaming.name("teams", booking.team))


def _workload(renaming: Renaming, workload: Workload) -> Workload:
    if restart := workload.restart:
        fallback = restart.fallback and renaming.options(restart.fallback)
        restart = replace(restart, options=renaming.options(restart.options), fallback=fallback)
    return replace(
        workload,
        template=renaming.name("templates", workload.template),
        team=renaming.name("teams", workload.team),
        options=renaming.options(workload.options),
        restart=restart,
    )


def _rename_grants(db: sa.Connection, renaming: Renaming) -> None:
    table = tables.grants
    for row in _mentioning(db, table, renaming, "holder", "team", "wish"):
        holder = renaming.scope(row.holder)
        subject = subject_of(holder) if holder != row.holder else row.subject
        values = _renamed(row, renaming) | {"holder": holder, "subject": subject}
        db.execute(table.update().filter_by(id=row.id).values(values))


def _rename_requests(db: sa.Connection, renaming: Renaming) -> None:
    """Past ones too: leads see them by their team, and a rule's cap counts them."""
    table = tables.requests
    for row in _mentioning(db, table, renaming, "rule", "team", "wish"):
        values = _renamed(row, renaming) | {"rule": renaming.name("approvals", row.rule)}
        db.execute(table.update().filter_by(id=row.id).values(values))


def _renamed(row: sa.Row[Any], renaming: Renaming) -> dict[str, str | None]:
    wish = renaming.wish(decode(row.wish, Wish))
    return {"team": renaming.name("teams", row.team), "wish": encode(wish)}


def _mentioning(
    db: sa.Connection, table: sa.Table, renaming: Renaming, *columns: str
) -> Sequence[sa.Row[Any]]:
    """A few more than need it. Few of many rows do."""
    old = {name for names in renaming.changes.values() for name in names}
    mentions = [table.c[it].contains(name, autoescape=True) for it in columns for name in old]
    is_few = len(old) < _MANY and not renaming.exchange
    query = table.select().where(sa.or_(*mentions)) if is_few else table.select()
    return db.execute(query).all()
