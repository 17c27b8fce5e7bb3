"""A logged child process that never outlives this one."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from hubslice_cli.local.errors import LocalClusterError

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_HARMLESS_VARIABLES = ("HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "SHELL", "TMPDIR", "TZ")
_QUOTED_LOG_LINES = 25


def clean_environment(*first_on_path: Path) -> dict[str, str]:
    """An environment with no credentials, no proxies and no pointer to any other cluster."""
    kept = {name: os.environ[name] for name in _HARMLESS_VARIABLES if name in os.environ}
    return kept | {"PATH": os.pathsep.join([*map(str, first_on_path), *os.get_exec_path()])}


class Process:
    """Starts `command` under a supervisor, which ends all of its descendants along with it."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        *,
        cwd: Path,
        env: Mapping[str, str],
        log_path: Path,
    ) -> None:
        self.name = name
        self.log_path = log_path
        with log_path.open("ab") as log:
            self._log_start = log.tell()
            self._supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", _SUPERVISOR, *command],
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                start_new_session=True,  # Ctrl-C reaches the owner alone, which stops us in order
            )
        assert self._supervisor.stdin
        assert self._supervisor.stdout
        self._orders, self._answers = self._supervisor.stdin, self._supervisor.stdout

    @cached_property
    def pid(self) -> int:
        """The id of the command itself, not of its supervisor."""
        return int(self._answers.readline())

    def output(self) -> str:
        """What this run has written to the log."""
        return self.log_path.read_bytes()[self._log_start :].decode(errors="replace")

    def check(self) -> None:
        """Raise if the process has ended."""
        if (code := self._supervisor.poll()) is not None:
            raise self._failure(f"exited with code {code}")

    def wait_until(self, ready: Callable[[], object], timeout: float = 120) -> None:
        """Wait for `ready` to hold. Raise if the process ends or the time runs out first."""
        deadline = time.monotonic() + timeout
        while not ready():
            self.check()
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready after {timeout:g} s")
            time.sleep(0.05)

    def signal(self, number: int) -> None:
        """To the command's process group."""
        if self._supervisor.poll() is None:
            with suppress(ProcessLookupError, ValueError):  # it has just ended
                os.killpg(self.pid, number)

    def wait(self) -> int:
        return self._supervisor.wait()

    def stop(self, grace: float = 0) -> None:
        """Send SIGTERM and, after `grace` seconds, SIGKILL. Returns once no descendant is left."""
        if grace:
            # ValueError: the pipe was closed by an earlier stop.
            with suppress(BrokenPipeError, ValueError, subprocess.TimeoutExpired):
                self._orders.write(b"\n")
                self._supervisor.wait(grace)
        self._orders.close()
        self._supervisor.wait()
        self._answers.close()

    def _failure(self, what_happened: str) -> LocalClusterError:
        tail = "\n".join(self.output().splitlines()[-_QUOTED_LOG_LINES:])
        return LocalClusterError(f"{self.name} {what_happened}. {self.log_path} ends:\n{tail}")
