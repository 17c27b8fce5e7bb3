"""Running code in a real server's kernels."""

import uuid
from contextlib import contextmanager

from jupyter_client import BlockingKernelClient

from tests.support.server_ext.servers import eventually


@contextmanager
def notebook_kernel(server, path):
    """Yield a function that runs a cell in a new notebook's kernel and returns what it printed."""
    session = {"path": path, "name": uuid.uuid4().hex, "type": "notebook"}
    created = server.post("api/sessions", json=session, timeout=60).json()
    pattern = f"kernel-{created['kernel']['id']}.json"
    [file] = eventually(lambda: list(server.home.rglob(pattern)))
    client = BlockingKernelClient(connection_file=str(file))
    client.load_connection_file()
    client.start_channels()

    def run(code):
        printed = []

        def note(message):
            printed.append(message["content"].get("text", ""))

        reply = client.execute_interactive(code, output_hook=note, timeout=60)["content"]
        assert reply["status"] == "ok", reply
        return "".join(printed).strip()

    try:
        client.wait_for_ready(timeout=60)
        yield run
    finally:
        client.stop_channels()
        server.delete(f"api/sessions/{created['id']}", timeout=30)
