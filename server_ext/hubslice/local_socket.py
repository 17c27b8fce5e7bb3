"""The Unix socket, private to this account, by which kernels and terminals read the figures.

It needs no token and no hub, and it only reads. A client sends one line, a topic and the seconds
that it will wait for the hub, and gets JSON back.
"""

import asyncio
import os
import socket
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

PATH_VARIABLE = "HUBSLICE_SOCKET"
TIMEOUT_SECONDS = 5

Respond = Callable[[str, float], Awaitable[bytes]]


async def serve(respond: Respond) -> None:
    """Serve until cancelled. Processes that the server starts inherit the socket's path."""
    with tempfile.TemporaryDirectory(prefix="hubslice-") as private_folder:
        path = Path(private_folder, "socket")
        with closing(await asyncio.start_unix_server(partial(_converse, respond), path)):
            os.environ[PATH_VARIABLE] = str(path)
            await asyncio.Future()


async def _converse(
    respond: Respond, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    with closing(writer), suppress(ConnectionError, ValueError):
        topic, patience = (await reader.readline()).decode().split()
        writer.write(await respond(topic, float(patience)))
        await writer.drain()


def ask(topic: str, patience: float) -> bytes | None:
    """The server's answer, or None if this process has no server to ask."""
    if not (path := os.environ.get(PATH_VARIABLE)):
        return None
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(TIMEOUT_SECONDS)
        connection.connect(path)
        connection.sendall(f"{topic} {patience}\n".encode())
        with connection.makefile("rb") as stream:
            return stream.read() or None
    return None
