"""The starts that wait for the database.

A locked or silent one takes seconds to fail each write, so the last in line would wait for minutes.
"""

import asyncio
from typing import Any


class WriteQueue:
    def __init__(self) -> None:
        self._waiting: set[asyncio.Future[None]] = set()

    async def join(self, write: asyncio.Task[Any]) -> None:
        """Returns once it is done, and raises as soon as it or any other write has failed."""
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        def settle(_: object) -> None:
            if write.cancelled():
                turn.cancel()
            elif error := write.exception():
                for each in self._waiting:
                    if not each.done():
                        each.set_exception(error)
            elif not turn.done():
                turn.set_result(None)

        self._waiting.add(turn)
        write.add_done_callback(settle)
        try:
            await turn
        finally:
            self._waiting.remove(turn)
