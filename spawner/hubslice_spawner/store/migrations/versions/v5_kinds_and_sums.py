"""The kind of workload in the ledger and the interventions."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def _kind(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Unicode(255), nullable=False, server_default="notebook")


def upgrade() -> None:
    op.add_column("hubslice_ledger", _kind("kind"))
    op.add_column("hubslice_interventions", _kind("workload_kind"))
