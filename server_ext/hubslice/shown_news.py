"""The news that the owner has been shown, in any browser. It outlasts a restart of the server."""

import asyncio
import json
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

REMEMBERED = 200


class ShownNews:
    """Where `file` cannot be read or written, it remembers until the server stops."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._ids: deque[str] = deque(maxlen=REMEMBERED)
        self._writing = asyncio.Lock()
        with suppress(OSError, ValueError, TypeError):
            self._ids.extend(json.loads(file.read_bytes()))

    def add(self, ids: Iterable[str]) -> list[str]:
        """Return those that are new."""
        new = [each for each in dict.fromkeys(ids) if each not in self._ids]
        self._ids.extend(new)
        return new

    async def save(self) -> None:
        async with self._writing:
            await asyncio.to_thread(self._write, json.dumps(list(self._ids)))

    def _write(self, text: str) -> None:
        with suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(text)
