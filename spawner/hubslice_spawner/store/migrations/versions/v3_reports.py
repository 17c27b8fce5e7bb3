"""What reports and the logs are read from. The ledger is left alone, so it delays no start."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "hubslice_usage",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("tallies", sa.UnicodeText, nullable=False),
    )
    op.create_table(
        "hubslice_packs",
        sa.Column("sheet", sa.String(32), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.add_column("hubslice_audit", sa.Column("team", sa.Unicode(255)))
    for table, columns in {
        "hubslice_audit": ("subject", "actor", "team", "request_id", "grant_id"),
        "hubslice_interventions": ("user_name", "team"),
    }.items():
        for column in columns:
            op.create_index(f"{table}_by_{column}", table, [column])
