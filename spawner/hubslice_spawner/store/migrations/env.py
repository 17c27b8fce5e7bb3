"""Run by Alembic, on the connection that `Database.migrate` hands it."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"], version_table="hubslice_version"
)
context.run_migrations()
