"""Restarts into an upgrade that are under way, so that a crash of the hub strands nobody."""

from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from .audit import Step
from .database import Database
from .encoding import decode, encode
from .tables import restarts


class Restart(Struct, frozen=True):
    account: str
    server: str
    request_id: int | None
    """None after the loss of a node."""
    began_at: int
    old_run: str
    old_options: dict[str, Any]
    new_options: dict[str, Any]


class Restarts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.unfinished: list[Restart] = []
        """As found when the hub started."""

    async def load(self) -> None:
        states = await self._database.transact(
            lambda db: db.scalars(sa.select(restarts.c.state)).all()
        )
        self.unfinished = [decode(state, Restart) for state in states]

    async def write(self, restart: Restart, step: Step, finished: bool) -> None:
        def work(db: sa.Connection) -> None:
            key = {"account": restart.account, "server": restart.server}
            db.execute(restarts.delete().filter_by(**key))
            if not finished:
                db.execute(restarts.insert().values(**key, state=encode(restart)))
            step.write(db)

        await self._database.transact(work)
