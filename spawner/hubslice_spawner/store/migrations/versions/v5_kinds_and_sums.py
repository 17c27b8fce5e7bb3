"""The kind of workload, and daily sums for reports. No large table is read or rewritten."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"

_NAME = sa.Unicode(255)
_USE = "cpu_used cpu_reserved memory_used memory_reserved gpu_used gpu_reserved"


def _columns(kind: Any, names: str, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, **{"nullable": False, **options}) for name in names.split()]


def upgrade() -> None:
    for table, name in (("hubslice_ledger", "kind"), ("hubslice_interventions", "workload_kind")):
        op.add_column(table, sa.Column(name, _NAME, nullable=False, server_default="notebook"))
    op.drop_table("hubslice_packs")
    op.create_table(
        "hubslice_tallies",
        *_columns(sa.Integer, "id", primary_key=True, autoincrement=False),
        *_columns(_NAME, "kind account user_name"),
        *_columns(_NAME, "team pool", nullable=True),
        *_columns(sa.UnicodeText, "cost_center", nullable=True),
        *_columns(sa.UnicodeText, "template"),
        *_columns(sa.Boolean, "simulated"),
        *_columns(sa.BigInteger, "at seconds"),
        *_columns(sa.Double, _USE),
        sa.Index("hubslice_tallies_by_team", "team", "id"),
    )
    op.create_table(
        "hubslice_blocks",
        *_columns(sa.String(32), "source", primary_key=True),
        *_columns(sa.Integer, "number", primary_key=True, autoincrement=False),
        *_columns(sa.BigInteger, "first_at last_at"),
    )
    op.create_table(
        "hubslice_sums",
        *_columns(sa.Integer, "shard period overall simulated peak_servers"),
        *_columns(sa.String(16), "dimension"),
        *_columns(sa.UnicodeText, "name user_name"),
        *_columns(_NAME, "team currency"),
        *_columns(sa.BigInteger, "cpu_high gpus_high cost_high cpu gpus cost"),
        *_columns(sa.BigInteger, "seconds refusals stops measured"),
        *_columns(sa.Double, f"{_USE} peak_cpu peak_gpus"),
        sa.Index("hubslice_sums_by_period", "period", "shard", "dimension"),
    )
    op.create_table(
        "hubslice_sums_progress",
        *_columns(_NAME, "time_zone"),
        *_columns(sa.BigInteger, "until"),
        *_columns(sa.Integer, "last_row last_intervention"),
        *_columns(sa.Text().with_variant(sa.Text(2**24), "mysql"), "under_way"),
    )
