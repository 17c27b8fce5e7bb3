"""A table that only grows, mirrored as columns of numbers.

Text is replaced by codes. What has been read is saved in packs, which the next start loads whole.
Nothing here depends on a time zone or on the catalog, so nothing ever has to be derived again.
"""

import asyncio
import zlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..store.history import Batch, History

BATCH_ROWS = 4000

Name = tuple[Any, ...]
Rows = Sequence[Sequence[Any]]
Read = Callable[[int, int], Awaitable[Batch | None]]
"""Gives the next rows with an id above the first number, and up to the second."""

# The garbage collector lets go of plain tuples. A million lists would set off full collections,
# each of which holds up the whole hub.
_decode_rows = msgspec.json.Decoder(list[Name]).decode


class Layout(NamedTuple):
    """A change to one needs a migration that deletes its packs."""

    name: str
    coded: Mapping[str, tuple[str, ...]]
    """Each column of codes, with the fields that a code stands for."""
    numbers: Mapping[str, str]
    """Each other field, with its type."""

    @property
    def fields(self) -> list[str]:
        """Of a row, in order."""
        return [*(field for fields in self.coded.values() for field in fields), *self.numbers]


class Columns(NamedTuple):
    values: Mapping[str, NDArray[Any]]
    names: Mapping[str, Sequence[Name]]
    """For each column of codes, what they stand for."""

    def __call__(self, column: str) -> NDArray[Any]:
        return self.values[column]


class _Codes(dict[Name, int]):
    def __missing__(self, name: Name) -> int:
        self[name] = len(self)
        return self[name]


class _Pack(msgspec.Struct):
    last_id: int
    names: dict[str, list[Name]]
    """Those that no earlier pack has."""
    values: dict[str, bytes]


class Sheet:
    """For one caller at a time."""

    def __init__(self, layout: Layout, history: History, read: Read) -> None:
        self._layout, self._history, self._read = layout, history, read
        self._forget()

    def _forget(self) -> None:
        types = dict.fromkeys(self._layout.coded, "<i4") | dict(self._layout.numbers)
        self._values = {column: np.empty(0, kind) for column, kind in types.items()}
        self._codes = {column: _Codes() for column in self._layout.coded}
        self._packed_names = dict.fromkeys(self._codes, 0)
        self.length = self._last_id = self._packs = self._packed_rows = 0
        self._loaded = False

    async def advance(self, up_to: int) -> bool:
        """Take one short step towards the row with that id. False once there is none to take."""
        if not self._loaded:
            packs = await self._history.packs(self._layout.name, self._packs)
            await asyncio.to_thread(self._unpack, packs)
            self._loaded = not packs
            return True
        batch = await self._read(self._last_id, up_to) if self._last_id < up_to else None
        if batch is None:
            return False
        if pack := await asyncio.to_thread(self._take, batch):
            try:
                await self._history.save_pack(self._layout.name, self._packs, pack)
            except Exception:
                self._forget()  # it may have been saved after all
                raise
            self._note_pack()
        return True

    def columns(self, passing: Rows = ()) -> Columns:
        """With `passing` rows, which are not kept. Good until the next call."""
        length = self._write(self._encode(passing)) if passing else self.length
        return Columns(
            {column: values[:length] for column, values in self._values.items()},
            {column: list(codes) for column, codes in self._codes.items()},
        )

    def _encode(self, rows: Rows) -> dict[str, NDArray[Any]]:
        fields = {field: [row[n] for row in rows] for n, field in enumerate(self._layout.fields)}
        numbers = self._layout.numbers
        values = {column: np.array(fields[column], kind) for column, kind in numbers.items()}
        for column, codes in self._codes.items():
            names = zip(*(fields[field] for field in self._layout.coded[column]), strict=True)
            values[column] = np.array([codes[name] for name in names])
        return values

    def _write(self, more: Mapping[str, NDArray[Any]]) -> int:
        """After the rows that are kept. Returns where they end."""
        for column, values in more.items():
            end, former = self.length + len(values), self._values[column]
            if end > len(former):
                self._values[column] = np.empty(2 * end, former.dtype)
                self._values[column][: self.length] = former[: self.length]
            self._values[column][self.length : end] = values
        return end

    def _take(self, batch: Batch) -> bytes | None:
        """Returns a pack, if there are rows enough for one."""
        self.length = self._write(self._encode(_decode_rows(batch.rows)))
        self._last_id = batch.last_id
        if self.length - self._packed_rows < BATCH_ROWS:
            return None
        new = slice(self._packed_rows, self.length)
        pack = _Pack(
            self._last_id,
            {name: list(codes)[self._packed_names[name] :] for name, codes in self._codes.items()},
            {column: values[new].tobytes() for column, values in self._values.items()},
        )
        return zlib.compress(msgspec.msgpack.encode(pack), 1)

    def _unpack(self, packs: Sequence[bytes]) -> None:
        for data in packs:
            pack = msgspec.msgpack.decode(zlib.decompress(data), type=_Pack)
            for column, codes in self._codes.items():
                codes.update({name: n for n, name in enumerate(pack.names[column], len(codes))})
            self.length = self._write(
                {c: np.frombuffer(pack.values[c], kept.dtype) for c, kept in self._values.items()}
            )
            self._last_id = pack.last_id
            self._note_pack()

    def _note_pack(self) -> None:
        self._packs, self._packed_rows = self._packs + 1, self.length
        self._packed_names = {column: len(codes) for column, codes in self._codes.items()}
