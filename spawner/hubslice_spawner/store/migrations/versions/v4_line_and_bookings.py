"""The line and bookings."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    for name in ("hubslice_line", "hubslice_bookings"):
        op.create_table(
            name,
            sa.Column("id", sa.Integer, primary_key=True),
            sa.Column("state", sa.UnicodeText, nullable=False),
            sqlite_autoincrement=True,
        )
