"""Runs the stand-in for the kubelet of every node."""

import os
import sys
from pathlib import Path
from typing import Self

from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.kubelet import FROZEN, PULL_SECONDS, READY_MESSAGE, SHUTDOWN_GRACE
from hubslice_cli.local.private_files import private_directory
from hubslice_cli.local.process import Process

__all__ = ["FROZEN", "PULL_SECONDS", "NodeAgent"]


class NodeAgent:
    """Runs each bound notebook pod as a local process, and marks any other bound pod as running.

    The agent is a process of its own, so that its work does not disturb a caller's timings.

    Attributes:
        homes: Holds one home per user, which is kept between runs.
        pod_logs: Holds the output of this run's notebooks, as `NAMESPACE/POD.log`.
    """

    def __init__(self, plane: ControlPlane, directory: Path) -> None:
        self._kubeconfig = plane.kubeconfig
        directory = Path(directory).absolute()
        self.homes = directory / "homes"
        self.pod_logs = directory / "pod-logs"

    def __enter__(self) -> Self:
        private_directory(self.homes)
        private_directory(self.pod_logs, empty=True)
        module = [sys.executable, "-m", "hubslice_cli.local.kubelet"]
        self._process = Process(
            "The node agent",
            [*module, self._kubeconfig, self.homes, self.pod_logs],
            cwd=self.pod_logs,
            env=os.environ,
            log_path=self.pod_logs / "agent.log",
        )
        try:
            self._process.wait_until(lambda: READY_MESSAGE in self._process.output())
        except BaseException:
            self._process.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.stop(grace=SHUTDOWN_GRACE + 1)

    def check(self) -> None:
        """Raise if the agent has ended."""
        self._process.check()
