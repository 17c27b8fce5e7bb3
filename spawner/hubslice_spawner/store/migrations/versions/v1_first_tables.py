"""The first schema, frozen. `tables.py` has the present one."""

import time
import uuid

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _name(column: str, nullable: bool = False) -> sa.Column[str]:
    return sa.Column(column, sa.Unicode(255), nullable=nullable)


def _time(column: str, nullable: bool = False) -> sa.Column[int]:
    return sa.Column(column, sa.BigInteger, nullable=nullable)


def upgrade() -> None:
    installation = op.create_table(
        "hubslice_installation",
        sa.Column("id", sa.String(32), primary_key=True),
        _time("created_at"),
        _time("seen_at"),
    )
    op.create_table(
        "hubslice_grants",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("holder", sa.UnicodeText, nullable=False),
        sa.Column("subject", sa.UnicodeText, nullable=False),
        sa.Column("wish", sa.UnicodeText, nullable=False),
        _name("team", nullable=True),
        _time("granted_at"),
        _time("lapses_at"),
        _time("ended_at", nullable=True),
        _name("ending", nullable=True),
    )
    op.create_table(
        "hubslice_grant_uses",
        sa.Column("grant_id", sa.Integer, sa.ForeignKey("hubslice_grants.id"), primary_key=True),
        sa.Column("account", sa.Unicode(255), primary_key=True),
        _time("at"),
    )
    op.create_table(
        "hubslice_requests",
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
    op.create_table(
        "hubslice_restarts",
        sa.Column("account", sa.Unicode(255), primary_key=True),
        sa.Column("server", sa.Unicode(255), primary_key=True),
        sa.Column("state", sa.UnicodeText, nullable=False),
    )
    op.create_table(
        "hubslice_audit",
        sa.Column("id", sa.Integer, primary_key=True),
        _time("at"),
        _name("actor"),
        _name("action"),
        sa.Column("subject", sa.UnicodeText, nullable=False),
        sa.Column("detail", sa.UnicodeText, nullable=False),
        sa.Column("request_id", sa.Integer),
        sa.Column("grant_id", sa.Integer),
    )
    op.create_table(
        "hubslice_runs",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("state", sa.UnicodeText, nullable=False),
    )
    op.create_table(
        "hubslice_ledger",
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
        sa.Index("hubslice_ledger_by_run", "run", "part", unique=True),
        sa.Index("hubslice_ledger_by_account", "account", "ended_at"),
        sa.Index("hubslice_ledger_by_team", "team", "ended_at"),
    )
    op.create_table(
        "hubslice_notices",
        sa.Column("account", sa.Unicode(255), primary_key=True),
        sa.Column("server", sa.Unicode(255), primary_key=True),
        _time("at"),
        _name("kind"),
        sa.Column("message", sa.UnicodeText, nullable=False),
    )
    op.create_table(
        "hubslice_interventions",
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
    )
    now = int(time.time())
    op.bulk_insert(installation, [{"id": uuid.uuid4().hex, "created_at": now, "seen_at": now}])
