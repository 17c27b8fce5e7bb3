"""Has the records follow their teams, pools and templates when a catalog renames those."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hubslice_config import Catalog

from ..policy.names import Renaming
from ..store import Store
from ..store.audit import HUBSLICE, Step
from ..store.names import read_names, write_names
from ..store.renaming import rename
from .recognition import recognise

_REST_SECONDS = 5
_SWEEP_AFTER_SECONDS = 10


Switch = Callable[[Catalog, Renaming], None]


def in_words(renaming: Renaming) -> Iterator[str]:
    for section, names in renaming.changes.items():
        yield from (f"{section}.{old} to {new}" for old, new in names.items())
    if exchange := renaming.exchange:
        yield f"the currency to {exchange.currency}, at {float(exchange.factor):g} for 1"


@dataclass
class NameController:
    _clock: Callable[[], int]
    _store: Store

    def __post_init__(self) -> None:
        self._saved = self._store.names.current
        self._sweep_at: int | None = None
        self._turn = asyncio.Lock()
        self._in_doubt: tuple[Catalog, Catalog | None, Switch] | None = None

    async def follow(self, catalog: Catalog, former: Catalog, by: str, switch: Switch) -> None:
        """Calls `switch` in the same turn of the loop in which the records get their new names.

        Only a renaming needs the database at once. If that fails, `former` stays in force.
        """
        async with self._turn:
            await self._settle_doubt()
            await self._follow(catalog, by, switch, former)

    async def start_with(self, catalog: Catalog, former: Catalog | None = None) -> Renaming:
        """`former` was last in force. It serves a database that has not noted any names yet."""
        if former and not self._store.names.current.entries:
            await self._follow(former, HUBSLICE, lambda *_: None)
        renaming = await self._follow(catalog, HUBSLICE, lambda *_: None)
        await self.reconcile()
        return renaming

    async def _follow(
        self, catalog: Catalog, by: str, switch: Switch, former: Catalog | None = None
    ) -> Renaming:
        stored = self._store.names
        names, renaming = await asyncio.to_thread(recognise, stored.current, catalog)
        if renaming:
            step = Step(self._clock(), by, "renamed", "catalog", "; ".join(in_words(renaming)))
            self._in_doubt = catalog, former, switch
            await rename(self._store, renaming, names, step)
            self._in_doubt, self._saved = None, stored.current
            self._sweep_at = self._clock() + _SWEEP_AFTER_SECONDS
        else:
            stored.use(names)
        switch(catalog, renaming)
        return renaming

    async def _settle_doubt(self) -> None:
        """A commit may have gone through though its answer was lost. Then it is undone."""
        if self._in_doubt:
            catalog, former, switch = self._in_doubt
            saved = await self._store.database.transact(read_names)
            if len(saved.renamings) > self._store.names.version:
                await self._follow(catalog, HUBSLICE, switch, former)
                if former:
                    await self._follow(former, HUBSLICE, switch)
            self._in_doubt = None

    async def rest(self) -> None:
        await asyncio.sleep(_REST_SECONDS)

    async def reconcile(self) -> None:
        stored = self._store.names
        async with self._turn:
            await self._settle_doubt()
            if (names := stored.current) != self._saved:
                await self._store.database.transact(lambda db: write_names(db, names))
                self._saved = names
            if self._sweep_at is not None and self._clock() >= self._sweep_at:
                # For what was asked for under an old name, and written down just after it changed.
                if stored.retired:
                    await rename(self._store, stored.retired, None, None)
                self._sweep_at = None
