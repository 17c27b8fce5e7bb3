"""The versions of the catalog."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "hubslice_catalogs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("origin", sa.UnicodeText, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("actor", sa.Unicode(255), nullable=False),
        sa.Column("summary", sa.UnicodeText, nullable=False),
        sa.Column("text", sa.UnicodeText, nullable=False),
    )
