"""Runs one command, and sees to it that none of its descendants outlives it or its owner.

This is what a container gives a process, without the privileges. `process.Process` is the owner:
it reads the command's pid from our stdout, writes a byte to our stdin to ask for SIGTERM, and
closes our stdin for SIGKILL. The kernel closes that pipe too when the owner dies, however it dies.

It runs once per process, without site-packages, so it imports only the standard library.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
COMMAND_NOT_FOUND = 127


def supervise(command: list[str]) -> int:
    """Return the command's exit code, as a shell would give it."""
    prctl = ctypes.CDLL(None).prctl
    # Orphans, such as kernels in their own sessions, become our children and not init's.
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    try:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            process_group=0,
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
        )
    except OSError as error:
        print(f"Could not run {command[0]}: {error.strerror}", file=sys.stderr)
        return COMMAND_NOT_FOUND

    signal.signal(signal.SIGTERM, lambda *_: _send(child.pid, signal.SIGTERM))
    threading.Thread(target=_obey_owner, args=[child.pid], daemon=True).start()
    pid, status = os.wait()
    while pid != child.pid:
        pid, status = os.wait()
    _kill_descendants()
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def _obey_owner(pid: int) -> None:
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{pid}\n".encode())
    while os.read(sys.stdin.fileno(), 1):
        _send(pid, signal.SIGTERM)
    _send(pid, signal.SIGKILL)


def _kill_descendants() -> None:
    """Kill one generation after another: each dying child hands its own children to us."""
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-1, os.WNOHANG)  # raises once no child is left
            for pid in list(_children()):
                _send(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _children() -> Iterator[int]:
    for process in Path("/proc").iterdir():
        if process.name.isdigit():
            with suppress(OSError):
                _state, parent, *_ = (process / "stat").read_bytes().rpartition(b")")[2].split()
                if int(parent) == os.getpid():
                    yield int(process.name)


def _send(pid: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, number)


if __name__ == "__main__":
    sys.exit(supervise(sys.argv[1:]))
