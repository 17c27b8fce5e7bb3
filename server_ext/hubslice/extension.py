"""The Jupyter server extension: its settings, and the wiring of its parts."""

import os

from jupyter_server.extension.application import ExtensionApp
from traitlets import Enum, Float

from hubslice import handlers
from hubslice.hub.account import Account
from hubslice.hub.client import HubClient
from hubslice.usage.host import HostReader
from hubslice.usage.nvml import NvmlReader
from hubslice.usage.sampler import Sampler


class HubSliceExtension(ExtensionApp):
    """Serves this server's usage, and relays its owner's quota and requests to the hub."""

    name = "hubslice"

    sample_interval = Float(2.0, min=0.1, help="Seconds between samples.").tag(config=True)
    measure = Enum(
        ["auto", "cgroup", "processes"],
        default_value="auto",
        help="""Where CPU and memory figures come from: the server's cgroup, or its process tree.
        `auto` takes the cgroup only if it was made for this server.""",
    ).tag(config=True)

    def initialize_handlers(self) -> None:
        host = HostReader(os.environ, self.measure)
        self._sampler = Sampler(host.read, NvmlReader().read, self.sample_interval, self.log)
        self._sampler.start()
        hub = HubClient.from_environment(os.environ)
        parts = {"sampler": self._sampler, "account": Account(hub) if hub else None}
        self.handlers = [
            (f"hubslice/{route}", handler, parts) for route, handler in handlers.ROUTES.items()
        ]

    async def stop_extension(self) -> None:
        self._sampler.stop()
