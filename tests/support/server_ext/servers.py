"""Real Jupyter servers, on loopback, with HubSlice enabled only by being installed."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx

from tests.support.server_ext.cgroup_files import V2, v2
from tests.support.server_ext.fake_hub import GIB, SERVER_TOKEN

PLAIN_TOKEN = "token-of-a-plain-server"
QUICK_INTERVAL = 0.25
USE_OUR_CGROUP = """
from pathlib import Path
from hubslice.measure import cgroup, host
host.find_cgroup = lambda: cgroup.find_cgroup(Path.home() / "proc")
c.HubSliceExtension.measure = "cgroup"
c.HubSliceExtension.advice_after = 0
c.HubSliceExtension.work_cores = c.HubSliceExtension.work_gpu_percent = 1000
"""
QUIET_LAB = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.expose_app_in_browser=True",
    "--JupyterNotebookApp.expose_app_in_browser=True",
    "--LanguageServerManager.autodetect=False",
]


def eventually(check, timeout=10):
    """Return the first true result of `check`."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def answer(server, route, check, timeout=10):
    """The first answer of the route that passes the check."""
    return eventually(
        lambda: check(body := server.get(f"hubslice/{route}").json()) and body, timeout
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def plain_server(home, environment, *options, app="jupyterlab", interval=QUICK_INTERVAL):
    port = free_port()
    command = [app, "--ip=127.0.0.1", f"--port={port}", "--no-browser", *options]
    environment = environment | {"JUPYTER_TOKEN": PLAIN_TOKEN}
    return _running(command, f"http://127.0.0.1:{port}/", PLAIN_TOKEN, home, environment, interval)


def hub_server(
    home, hub, environment, *options, token="token-of-ann", interval=QUICK_INTERVAL, port=None
):
    """Ann's server, started as a hub would start it."""
    url = f"http://127.0.0.1:{port or free_port()}/user/ann/"
    given = {
        "JUPYTERHUB_API_URL": hub.url,
        "JUPYTERHUB_API_TOKEN": SERVER_TOKEN,
        "JUPYTERHUB_USER": "ann",
        "JUPYTERHUB_CLIENT_ID": "jupyterhub-user-ann",
        "JUPYTERHUB_BASE_URL": "/",
        "JUPYTERHUB_SERVICE_URL": url,
        "JUPYTERHUB_SERVICE_PREFIX": "/user/ann/",
        "JUPYTERHUB_OAUTH_ACCESS_SCOPES": '["access:servers!user=ann"]',
        "JUPYTERHUB_ALLOW_TOKEN_IN_URL": "1",
        "CPU_LIMIT": "2.0",
        "MEM_LIMIT": str(8 * GIB),
    }
    command = ["jupyterhub.singleuser", *options]
    return _running(command, url, token, home, given | environment, interval)


@contextmanager
def _running(command, url, token, home, environment, interval=QUICK_INTERVAL):
    """Yield a client that holds `token`, and knows the server's `home` and `pid`."""
    log = home / "server.log"
    options = ["--allow-root", f"--HubSliceExtension.sample_interval={interval}", *QUIET_LAB]
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", *command, *options],
            cwd=home,
            env={"PATH": os.environ["PATH"], "HOME": str(home)} | environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    client = httpx.Client(
        base_url=url, headers={"Authorization": f"token {token}"}, trust_env=False
    )

    client.home, client.pid = home, process.pid

    def answers():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return client.get("api").is_success

    try:
        eventually(answers, timeout=60)
        yield client
    finally:
        client.close()
        process.terminate()
        try:
            process.wait(20)
        finally:
            process.kill()


def cgroup_server(home, hub, environment):
    """Ann's server, with 1 of 8 GiB in use in a cgroup whose files are in `home / "proc/fs"`."""
    v2(home / "proc", files=V2 | {"memory.current": GIB, "memory.max": 8 * GIB})
    (home / "config.py").write_text(USE_OUR_CGROUP)
    return hub_server(home, hub, environment, f"--config={home}/config.py")
