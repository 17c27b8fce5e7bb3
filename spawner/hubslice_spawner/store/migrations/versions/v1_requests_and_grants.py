"""Requests, grants and the installation's id."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    installation = op.create_table(
        "hubslice_installation", sa.Column("id", sa.String(32), primary_key=True)
    )
    op.bulk_insert(installation, [{"id": uuid.uuid4().hex}])
    op.create_table(
        "hubslice_requests",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("account", sa.String(64), nullable=False, index=True),
        sa.Column("user_name", sa.Unicode(255), nullable=False),
        sa.Column("template", sa.Unicode(255), nullable=False),
        sa.Column("hours", sa.Double, nullable=False),
        sa.Column("reason", sa.UnicodeText, nullable=False),
        sa.Column("status", sa.String(16), nullable=False, index=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("decided_at", sa.DateTime),
        sa.Column("decided_by", sa.Unicode(255)),
        sa.Column("message", sa.UnicodeText, nullable=False),
    )
    op.create_table(
        "hubslice_grants",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "request_id", sa.Integer, sa.ForeignKey("hubslice_requests.id"), index=True, unique=True
        ),
        sa.Column("account", sa.String(64), nullable=False),
        sa.Column("template", sa.Unicode(255), nullable=False),
        sa.Column("hours", sa.Double, nullable=False),
        sa.Column("granted_at", sa.DateTime, nullable=False),
        sa.Column("first_used_at", sa.DateTime),
    )
