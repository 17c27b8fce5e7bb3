"""The hub that the tour needs, with a stand-in for Prometheus."""

import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import yaml

from tests.support.hubs import running_hub, with_hubslice
from tests.support.tour import CATALOG, NODE, dcgm_figures


@contextmanager
def api_hub(plane, add_nodes, directory):
    add_nodes(NODE)
    catalog, figures = directory / "hubslice.yaml", directory / "prometheus/api/v1/query"
    catalog.write_text(yaml.safe_dump(CATALOG, sort_keys=False))
    figures.parent.mkdir(parents=True)
    files = partial(SimpleHTTPRequestHandler, directory=directory / "prometheus")
    with ExitStack() as stack:
        prometheus = stack.enter_context(HTTPServer(("127.0.0.1", 0), files))
        threading.Thread(target=prometheus.serve_forever, daemon=True).start()
        stack.callback(prometheus.shutdown)
        config = f"c.HubSlice.prometheus_url = 'http://127.0.0.1:{prometheus.server_port}'\n"
        hub = stack.enter_context(
            running_hub(plane, directory, with_hubslice(str(catalog)) + config)
        )
        figures.write_text(dcgm_figures(hub.namespace))
        yield hub
