"""What the catalog's entries have been called, and finding a user name's former accounts."""

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.create_table(
        "hubslice_names",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("state", sa.UnicodeText().with_variant(sa.Text(2**24), "mysql"), nullable=False),
    )
    op.create_index("hubslice_ledger_by_user_name", "hubslice_ledger", ["user_name", "account"])
