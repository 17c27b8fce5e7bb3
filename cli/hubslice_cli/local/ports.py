"""Ports on loopback."""

import errno
import random
import socket

from hubslice_cli.local.errors import LocalClusterError

LOOPBACK = "127.0.0.1"
# Below the kernel's ephemeral range, or an outgoing connection could take a port before its server.
_CANDIDATES = range(15_000, 32_000)
_random = random.SystemRandom()  # a seeded test must not pick the same ports as its neighbour


def require_free(port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        cause = {
            errno.EADDRINUSE: "is already in use",
            errno.EACCES: "is reserved for root",
        }.get(error.errno or 0, f"cannot be used ({error.strerror})")
        raise LocalClusterError(f"Port {port} {cause}. Choose another port.") from error


def free_port(preferred: int | None = None) -> int:
    port = preferred or _random.choice(_CANDIDATES)
    while True:
        try:
            require_free(port)
        except LocalClusterError:
            port = _random.choice(_CANDIDATES)
        else:
            return port
