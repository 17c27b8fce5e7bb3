"""The folder that one demo at a time may use."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hubslice_cli.local.errors import LocalClusterError

_LOCK = "demo.lock"
_OUR_FOLDERS = ("control-plane", "homes", "hub", "pod-logs")


@contextmanager
def claimed(directory: Path) -> Iterator[None]:
    """Hold the folder. The kernel lets go of the lock for us, even after `kill -9`."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        _refuse_if_foreign(directory)
        lock = (directory / _LOCK).open("a")
    except OSError as error:
        raise LocalClusterError(
            f"Cannot use {directory}: {error.strerror}. Choose another folder with --dir."
        ) from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LocalClusterError(
                f"Another demo is running in {directory}. Stop it, or choose another --dir."
            ) from None
        yield


def _refuse_if_foreign(directory: Path) -> None:
    """Some of our folders are emptied at each start, so they must really be ours."""
    taken = [name for name in _OUR_FOLDERS if (directory / name).exists()]
    if taken and not (directory / _LOCK).exists():
        raise LocalClusterError(
            f"{directory} holds {taken[0]!r}, which the demo did not make and would overwrite. "
            "Choose another folder with --dir."
        )
