"""Runs transactions one after another, off the hub's event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

T = TypeVar("T")


def url_beside(hub_url: str) -> sa.URL:
    """A SQLite file has one writer at a time, so we do not share the hub's."""
    url = sa.make_url(hub_url)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(database=str(Path(url.database or "").with_name("hubslice.sqlite")))
    return url


class Database:
    def __init__(self, url: str | sa.URL, options: dict[str, Any]) -> None:
        self._engine = sa.create_engine(url, **{"pool_pre_ping": True, **options})
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="hubslice-store")
        if self._engine.dialect.name == "sqlite":
            # Python's driver would leave a migration's CREATE TABLEs outside the transaction.
            sa.event.listen(self._engine, "begin", lambda begun: begun.exec_driver_sql("BEGIN"))

    async def migrate(self) -> None:
        def upgrade(connection: sa.Connection) -> None:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", f"{__package__}:migrations")
            command.upgrade(config, "head")

        await self.transact(upgrade)

    async def transact(self, work: Callable[[sa.Connection], T]) -> T:
        def run() -> T:
            with self._engine.begin() as connection:
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._thread, run)

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._engine.dispose)
        self._thread.shutdown()
