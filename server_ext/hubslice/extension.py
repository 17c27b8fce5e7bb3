"""The Jupyter server extension: its settings, and the wiring of its parts."""

import asyncio
import os
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jupyter_server.extension.application import ExtensionApp
from tornado.ioloop import IOLoop
from traitlets import Enum, Float

from hubslice import handlers, local_socket, topics
from hubslice.activity import Activity, Settings
from hubslice.adviser import Adviser
from hubslice.hub.account import Account
from hubslice.measure.kernels import KernelDirectory
from hubslice.measure.presence import Presence
from hubslice.measure.sampler import IDLE_FACTOR
from hubslice.monitor import Monitor
from hubslice.shown_news import ShownNews


class HubSliceExtension(ExtensionApp):
    """Serves this server's usage, and relays its owner's quota and requests to the hub."""

    name = "hubslice"

    sample_interval = Float(
        2.0, min=0.1, help="Seconds between samples while someone looks; otherwise five times that."
    ).tag(config=True)
    measure = Enum(
        ["auto", "cgroup", "processes"],
        default_value="auto",
        help="""Where CPU and memory figures come from: the server's cgroup, or its process tree.
        `auto` takes the cgroup only if it was made for this server.""",
    ).tag(config=True)
    advice_after = Float(
        300, min=0, help="Seconds that a run is measured before any advice is given."
    ).tag(config=True)
    work_interval = Float(
        60, min=1, max=60, help="Seconds over which work is judged, and summed up for the hub."
    ).tag(config=True)
    work_cores = Float(
        0.1, min=0.001, help="Using this many cores over `work_interval` counts as activity."
    ).tag(config=True)
    work_gpu_percent = Float(
        5, min=0.1, help="A sample in which a GPU is this busy counts as activity."
    ).tag(config=True)

    _tasks: tuple[asyncio.Task[None], ...] = ()

    def initialize_handlers(self) -> None:
        kernels = KernelDirectory(self.settings["kernel_manager"], self.settings["session_manager"])
        self._account = Account.from_environment(os.environ)
        self._monitor = Monitor(
            kernels.running, self._account, self.log, self.sample_interval, self.measure
        )
        presence = Presence(self._server_settings)
        # Past three of the slow intervals, the server has stalled and the time went unmeasured.
        longest = max(3 * IDLE_FACTOR * self.sample_interval, 10)
        settings = Settings(self.work_interval, longest, self.work_cores, self.work_gpu_percent)
        activity = Activity(settings, presence.take, self._note_work, self._account, self.log)
        self._monitor.listeners.append(activity.add)
        # A person's servers may share one home.
        server = quote(self._account.server if self._account else "", safe="")
        parts = {
            "presence": presence,
            "monitor": self._monitor,
            "adviser": Adviser(self._monitor, self.advice_after),
            "shown_news": ShownNews(Path(self.data_dir, "hubslice", f"shown-{server}.json")),
            "account": self._account,
        }
        self.handlers = [
            (f"hubslice/{route}", handler, parts) for route, handler in handlers.ROUTES.items()
        ]
        IOLoop.current().add_callback(self._start)

    @property
    def _server_settings(self) -> dict[str, Any]:
        """`self.settings` is a copy."""
        assert self.serverapp
        return self.serverapp.web_app.settings

    def _note_work(self) -> None:
        # Jupyter counts every setting so named, and JupyterHub's extension tells the hub.
        self._server_settings["hubslice_last_activity"] = datetime.now(UTC)

    def _start(self) -> None:
        work = self._monitor.sampler.run(), self._serve_kernels()
        self._tasks = tuple(map(asyncio.create_task, work))

    async def stop_extension(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            # Long enough to remove the socket. Nothing here may keep the server from stopping.
            await asyncio.wait(self._tasks, timeout=1)

    async def _serve_kernels(self) -> None:
        try:
            await local_socket.serve(partial(topics.respond, self._monitor, self._account))
        except OSError as error:
            self.log.warning("hubslice.usage() will measure its own process only: %s", error)
