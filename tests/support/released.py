"""Hubs on a database that a released version wrote."""

from base64 import b64decode

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from tests.support.simulation import Simulation


async def released_hub(released, revision, database_url, kind=Simulation, **options):
    """Not yet started, and so not yet migrated."""
    hub = kind(released["catalog"], database_url, now=released["now"], **options)
    hub.pods = {f"hub/{pod['metadata']['name']}": pod for pod in released["pods"]}
    await hub.database.transact(lambda db: _restore(db, revision, released["tables"]))
    return hub


def _restore(db, revision, rows):
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", "hubslice_spawner.store:migrations")
    command.upgrade(config, revision)
    schema = sa.MetaData()
    schema.reflect(db, only=list(rows))
    for table in schema.sorted_tables:
        db.execute(table.delete())
        # The database numbers them anew, so that PostgreSQL's sequences stand where they stood.
        own = [c for c in table.c if c is not table.autoincrement_column]
        values = [{c.name: _value(c, row[c.name]) for c in own} for row in rows[table.name]]
        db.execute(table.insert(), values)


def _value(column, saved):
    return b64decode(saved) if column.type.python_type is bytes else saved
