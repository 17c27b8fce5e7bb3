"""The schema. Each change here needs a migration; a test holds the two together.

Times are whole seconds since the epoch, and fractions and money are text, so that sums are exact
and alike on every database.
"""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


def _name(column: str, nullable: bool = False) -> sa.Column[str]:
    return sa.Column(column, sa.Unicode(255), nullable=nullable)


def _time(column: str, nullable: bool = False) -> sa.Column[int]:
    return sa.Column(column, sa.BigInteger, nullable=nullable)


def _kind(column: str) -> sa.Column[str]:
    return sa.Column(column, sa.Unicode(255), nullable=False, server_default="notebook")


def _numbers(kind: Any, *columns: str) -> list[sa.Column[Any]]:
    return [sa.Column(column, kind, nullable=False) for column in columns]


def _state() -> sa.Column[str]:
    """One struct, as JSON."""
    return sa.Column("state", sa.UnicodeText, nullable=False)


def _workload_key() -> list[sa.Column[str]]:
    lengths = {"kind": 32, "account": 255, "name": 255}
    return [sa.Column(name, sa.Unicode(n), primary_key=True) for name, n in lengths.items()]


installation = sa.Table(
    "hubslice_installation",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    _time("created_at"),
    _time("seen_at"),  # the ledger agreed with the pods up to here
)

grants = sa.Table(
    "hubslice_grants",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("holder", sa.UnicodeText, nullable=False),
    sa.Column("subject", sa.UnicodeText, nullable=False),
    sa.Column("wish", sa.UnicodeText, nullable=False),  # a `Wish`, as JSON
    _name("team", nullable=True),
    _time("granted_at"),
    _time("lapses_at"),
    _time("ended_at", nullable=True),
    _name("ending", nullable=True),
)

grant_uses = sa.Table(
    "hubslice_grant_uses",
    metadata,
    sa.Column("grant_id", sa.Integer, sa.ForeignKey("hubslice_grants.id"), primary_key=True),
    sa.Column("account", sa.Unicode(255), primary_key=True),
    _time("at"),
)

requests = sa.Table(
    "hubslice_requests",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _name("account"),
    _name("user_name"),
    _name("team", nullable=True),
    _name("server"),
    _name("run"),
    sa.Column("wish", sa.UnicodeText, nullable=False),
    sa.Column("reason", sa.UnicodeText, nullable=False),
    sa.Column("peak", sa.UnicodeText, nullable=False),
    _name("status"),
    _time("created_at"),
    _time("decided_at", nullable=True),
    _name("decided_by", nullable=True),
    _name("rule", nullable=True),
    sa.Column("message", sa.UnicodeText, nullable=False),
    sa.Column("grant_id", sa.Integer, sa.ForeignKey("hubslice_grants.id")),
    sa.Index("hubslice_requests_by_account", "account"),
    sa.Index("hubslice_requests_by_status", "status"),
)

audit = sa.Table(
    "hubslice_audit",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _time("at"),
    _name("actor"),
    _name("action"),
    sa.Column("subject", sa.UnicodeText, nullable=False),
    sa.Column("detail", sa.UnicodeText, nullable=False),
    sa.Column("request_id", sa.Integer),
    sa.Column("grant_id", sa.Integer),
    _name("team", nullable=True),
    *(
        sa.Index(f"hubslice_audit_by_{column}", column)
        for column in ("subject", "actor", "team", "request_id", "grant_id")
    ),
)

runs = sa.Table(
    "hubslice_runs",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),
    _state(),
)

ledger = sa.Table(
    "hubslice_ledger",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("run", sa.String(64), nullable=False),
    sa.Column("part", sa.Integer, nullable=False),
    _name("account"),
    _name("user_name"),
    _name("server"),
    _name("team", nullable=True),
    sa.Column("cost_center", sa.UnicodeText),
    sa.Column("template", sa.UnicodeText, nullable=False),
    _name("pool", nullable=True),
    _name("cpu"),
    sa.Column("memory", sa.BigInteger, nullable=False),
    _name("gpus"),
    _name("rate"),
    _name("currency", nullable=True),
    _time("started_at"),
    _time("ended_at"),
    _name("end_reason"),
    sa.Column("estimated", sa.Boolean, nullable=False),
    _kind("kind"),
    sa.Index("hubslice_ledger_by_run", "run", "part", unique=True),
    sa.Index("hubslice_ledger_by_account", "account", "ended_at"),
    sa.Index("hubslice_ledger_by_team", "team", "ended_at"),
    sa.Index("hubslice_ledger_by_user_name", "user_name", "account"),
)

# One row: the `Names`, as JSON.
names = sa.Table(
    "hubslice_names",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("state", sa.UnicodeText().with_variant(sa.Text(2**24), "mysql"), nullable=False),
)

workloads = sa.Table("hubslice_workloads", metadata, *_workload_key(), _state())

events = sa.Table(
    "hubslice_events",
    metadata,
    *_workload_key(),
    sa.Column("topic", sa.Unicode(32), primary_key=True),
    _state(),
)

# Ids are never used again, or a stale page could cancel the next booking.
waitlist, bookings = (
    sa.Table(
        name,
        metadata,
        sa.Column("id", sa.Integer, primary_key=True),
        _state(),
        sqlite_autoincrement=True,
    )
    for name in ("hubslice_line", "hubslice_bookings")
)

interventions = sa.Table(
    "hubslice_interventions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _time("at"),
    _name("kind"),
    sa.Column("enforced", sa.Boolean, nullable=False),
    _name("account"),
    _name("user_name"),
    _name("team", nullable=True),
    sa.Column("template", sa.UnicodeText, nullable=False),
    _name("cause"),
    sa.Column("reason", sa.UnicodeText, nullable=False),
    _kind("workload_kind"),
    sa.Index("hubslice_interventions_by_user_name", "user_name"),
    sa.Index("hubslice_interventions_by_team", "team"),
)

# What 0.2.0 saved in place of `tallies`, as JSON. It is emptied into that in the background.
usage_pages = sa.Table(
    "hubslice_usage",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("tallies", sa.UnicodeText, nullable=False),
)

_USE = [f"{name}_{part}" for name in ("cpu", "memory", "gpu") for part in ("used", "reserved")]

# What servers reported of their use, by the day.
tallies = sa.Table(
    "hubslice_tallies",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    _name("kind"),
    _name("account"),
    _name("user_name"),
    _name("team", nullable=True),
    sa.Column("cost_center", sa.UnicodeText),
    sa.Column("template", sa.UnicodeText, nullable=False),
    _name("pool", nullable=True),
    sa.Column("simulated", sa.Boolean, nullable=False),
    _time("at"),
    *_numbers(sa.BigInteger, "seconds"),
    *_numbers(sa.Double, *_USE),
    sa.Index("hubslice_tallies_by_team", "team", "id"),
)

# The next three are derived, and are made anew if all their rows are deleted.
blocks = sa.Table(
    "hubslice_blocks",
    metadata,
    sa.Column("source", sa.String(32), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    _time("first_at"),
    _time("last_at"),
)

sums = sa.Table(
    "hubslice_sums",
    metadata,
    *_numbers(sa.Integer, "shard", "period", "overall"),
    _name("team"),
    sa.Column("dimension", sa.String(16), nullable=False),
    sa.Column("name", sa.UnicodeText, nullable=False),
    _name("currency"),
    *_numbers(sa.BigInteger, "cpu_high", "gpus_high", "cost_high", "cpu", "gpus", "cost"),
    *_numbers(sa.BigInteger, "seconds", "refusals", "stops", "measured"),
    *_numbers(sa.Double, *_USE),
    *_numbers(sa.Integer, "simulated", "peak_servers"),
    *_numbers(sa.Double, "peak_cpu", "peak_gpus"),
    sa.Column("user_name", sa.UnicodeText, nullable=False),
    sa.Index("hubslice_sums_by_period", "period", "shard", "dimension"),
)

sums_progress = sa.Table(
    "hubslice_sums_progress",
    metadata,
    _name("time_zone"),
    _time("until"),
    *_numbers(sa.Integer, "last_row", "last_intervention"),
    sa.Column("under_way", sa.Text().with_variant(sa.Text(2**24), "mysql"), nullable=False),
)
