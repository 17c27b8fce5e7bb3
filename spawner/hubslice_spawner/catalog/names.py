"""Has the records follow their teams, pools and templates when a catalog renames those."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hubslice_config import Catalog

from ..policy.names import Names, Renaming
from ..store import Store
from ..store.audit import HUBSLICE, Step
from ..store.names import write_names
from ..store.renaming import rename
from .recognition import recognise

_REST_SECONDS = 5
_SWEEP_AFTER_SECONDS = 10


def in_words(renaming: Renaming) -> Iterator[str]:
    for section, names in renaming.changes.items():
        yield from (f"{section}.{old} to {new}" for old, new in names.items())


@dataclass
class NameController:
    _clock: Callable[[], int]
    _store: Store

    def __post_init__(self) -> None:
        self._saved = self._store.names.current
        self._sweep_at: int | None = self._clock()
        self._turn = asyncio.Lock()
        self._in_doubt: tuple[Catalog, str] | None = None

    async def follow(
        self, catalog: Catalog, by: str, switch: Callable[[Catalog, Renaming], None]
    ) -> None:
        """Calls `switch` in the same turn of the loop in which the records get their new names.

        Only a renaming needs the database at once.
        """
        async with self._turn:
            if self._in_doubt:  # its commit may have gone through after all
                await self._follow(*self._in_doubt, switch)
            await self._follow(catalog, by, switch)

    async def _follow(
        self, catalog: Catalog, by: str, switch: Callable[[Catalog, Renaming], None]
    ) -> None:
        stored = self._store.names
        entries, renaming = await asyncio.to_thread(recognise, stored.current, catalog)
        names = Names(entries, stored.current.renamings)
        if renaming.changes:
            step = Step(self._clock(), by, "renamed", "catalog", "; ".join(in_words(renaming)))
            self._in_doubt = catalog, by
            await rename(self._store, renaming, names, step)
            self._in_doubt, self._saved = None, stored.current
            self._sweep_at = self._clock() + _SWEEP_AFTER_SECONDS
        else:
            stored.use(names)
        switch(catalog, renaming)

    async def start_with(self, catalog: Catalog, former: Catalog | None = None) -> None:
        """`former` was last in force. It serves a database that has not noted any names yet."""
        is_first = not self._store.names.current.entries
        for each in (former, catalog) if former and is_first else (catalog,):
            await self.follow(each, HUBSLICE, lambda *_: None)
        await self.reconcile()

    async def rest(self) -> None:
        await asyncio.sleep(_REST_SECONDS)

    async def reconcile(self) -> None:
        stored = self._store.names
        async with self._turn:
            if self._in_doubt:
                return
            if (names := stored.current) != self._saved:
                await self._store.database.transact(lambda db: write_names(db, names))
                self._saved = names
            if self._sweep_at is not None and self._clock() >= self._sweep_at:
                # For what was asked for under an old name, and written down just after it changed.
                if stored.retired.changes:
                    await rename(self._store, stored.retired, None, None)
                self._sweep_at = None
