"""Ledgers made up for tests of reports."""

import uuid

from hubslice_spawner.reports.reporter import Reporter
from hubslice_spawner.store import tables


def row(user, started_at, ended_at, **fields):
    return {
        "run": uuid.uuid4().hex,
        "part": 0,
        "account": f"1:{user}",
        "user_name": user,
        "server": "",
        "team": None,
        "cost_center": None,
        "template": "cpu",
        "pool": None,
        "cpu": "1.000000",
        "memory": 2**30,
        "gpus": "0",
        "rate": "0.000000",
        "currency": None,
        "started_at": started_at,
        "ended_at": ended_at,
        "end_reason": "stopped",
        "estimated": False,
        "kind": "notebook",
    } | fields


async def add_rows(database, rows):
    await database.transact(lambda db: db.execute(tables.ledger.insert(), rows))


def reporter_of(hub):
    parts = hub.parts
    return Reporter(hub.database, parts.ledger, parts.usage, lambda: parts.catalog, parts.clock)


async def catch_up(reporter):
    """Until the sums of every day that is over are saved."""
    reporter.behind = True
    while reporter.behind:
        await reporter.reconcile()
