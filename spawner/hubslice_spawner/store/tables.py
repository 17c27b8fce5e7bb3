"""The schema. Each change here needs a migration; a test holds the two together."""

from datetime import UTC, datetime

import sqlalchemy as sa


class UtcTime(sa.TypeDecorator[datetime]):
    """SQLite keeps no time zone, so every database is given UTC without one."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.astimezone(UTC).replace(tzinfo=None) if value else None

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value else None


metadata = sa.MetaData()

installation = sa.Table(
    "hubslice_installation", metadata, sa.Column("id", sa.String(32), primary_key=True)
)

requests = sa.Table(
    "hubslice_requests",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("account", sa.String(64), nullable=False, index=True),
    sa.Column("user_name", sa.Unicode(255), nullable=False),
    sa.Column("template", sa.Unicode(255), nullable=False),
    sa.Column("hours", sa.Double, nullable=False),
    sa.Column("reason", sa.UnicodeText, nullable=False),
    sa.Column("status", sa.String(16), nullable=False, index=True),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("decided_at", UtcTime),
    sa.Column("decided_by", sa.Unicode(255)),
    sa.Column("message", sa.UnicodeText, nullable=False),
)

grants = sa.Table(
    "hubslice_grants",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("request_id", sa.ForeignKey(requests.c.id), index=True, unique=True),
    sa.Column("account", sa.String(64), nullable=False),
    sa.Column("template", sa.Unicode(255), nullable=False),
    sa.Column("hours", sa.Double, nullable=False),
    sa.Column("granted_at", UtcTime, nullable=False),
    sa.Column("first_used_at", UtcTime),
)
