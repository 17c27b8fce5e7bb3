"""Ports on loopback."""

import errno
import random
import socket
from collections import deque

from hubslice_cli.local.errors import LocalClusterError

LOOPBACK = "127.0.0.1"
# Below the kernel's ephemeral range, or an outgoing connection could take a port before its server.
_CANDIDATES = range(15_000, 32_000)
_random = random.SystemRandom()  # a seeded test must not pick the same ports as its neighbour
_given: deque[int] = deque(maxlen=1000)  # their servers may have yet to listen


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
    port = preferred if preferred and _is_free(preferred) else None
    while port is None:
        drawn = _random.choice(_CANDIDATES)
        port = drawn if drawn not in _given and _is_free(drawn) else None
    _given.append(port)
    return port


def _is_free(port: int) -> bool:
    try:
        require_free(port)
    except LocalClusterError:
        return False
    return True
