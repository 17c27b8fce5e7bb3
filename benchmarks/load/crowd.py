"""One event loop that stands in for every user, every kubelet and every Jupyter server."""

import asyncio
import base64
import json
import ssl
import statistics
import time
from contextlib import asynccontextmanager
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

import aiohttp
import jupyterhub
import psutil
from aiohttp import web

from hubslice_cli.local.events import timestamp
from hubslice_cli.local.hub import ADMIN
from hubslice_cli.local.ports import LOOPBACK
from tests.support.hubs import env_of

PROBES_A_SECOND = 20
_PATIENCE = aiohttp.ClientTimeout(total=600)


class Strain(NamedTuple):
    """Of the hub, over some seconds."""

    seconds: float
    cpu_seconds: float
    latencies_ms: list[float]

    @property
    def median(self):
        return statistics.median(self.latencies_ms)

    @property
    def p99(self):
        return statistics.quantiles(self.latencies_ms, n=100, method="inclusive")[-1]

    @property
    def latency(self):
        return f"median {self.median:.0f} ms, p99 {self.p99:.0f} ms"

    @property
    def share_of_a_core(self):
        return self.cpu_seconds / self.seconds


@asynccontextmanager
async def jupyter_servers():
    """Yields the one port on which all of them answer."""

    async def answer(_):
        return web.json_response({}, headers={"X-JupyterHub-Version": jupyterhub.__version__})

    runner = web.ServerRunner(web.Server(answer, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, LOOPBACK, 0, backlog=4096).start()
    try:
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


class Kubelets:
    """Report each bound pod as running, and confirm each deletion. They start no process."""

    def __init__(self, plane, namespace, boot_seconds):
        config = json.loads(Path(plane.kubeconfig).read_text())
        cluster, token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
        tls = ssl.create_default_context(
            cadata=base64.b64decode(cluster["certificate-authority-data"]).decode()
        )
        self._url = f"{cluster['server']}/api/v1/namespaces/{namespace}/pods"
        self._session = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {token}"},
            connector=aiohttp.TCPConnector(ssl=tls, limit=9),
            timeout=aiohttp.ClientTimeout(),
        )
        self._boot_seconds = boot_seconds
        self.tokens = {}
        """By user, the token of their server."""

    async def run(self):
        ending = set()
        async with (
            self._session,
            asyncio.TaskGroup() as tasks,
            self._session.get(self._url, params={"watch": "true"}) as events,
        ):
            async for line in events.content:
                event = json.loads(line)
                pod, metadata = event["object"], event["object"]["metadata"]
                if event["type"] == "DELETED":
                    ending.discard(metadata["uid"])
                elif "deletionTimestamp" in metadata:
                    if metadata["uid"] not in ending:
                        ending.add(metadata["uid"])
                        tasks.create_task(self._remove(metadata))
                elif "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending":
                    tasks.create_task(self._boot(pod))

    async def _boot(self, pod):
        (container,) = pod["spec"]["containers"]
        env = env_of(container)
        self.tokens[env["JUPYTERHUB_USER"]] = env["JUPYTERHUB_API_TOKEN"]
        await asyncio.sleep(self._boot_seconds)
        running = {"ready": True, "state": {"running": {"startedAt": timestamp()}}}
        status = {
            "phase": "Running",
            "podIP": LOOPBACK,
            "conditions": [*pod["status"]["conditions"], {"type": "Ready", "status": "True"}],
            "containerStatuses": [running | {k: container[k] for k in ("name", "resources")}],
        }
        merging = {"Content-Type": "application/merge-patch+json"}
        patch = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status}
        await self._send("PATCH", f"{pod['metadata']['name']}/status", patch, merging)

    async def _remove(self, metadata):
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
        await self._send("DELETE", metadata["name"], options)

    async def _send(self, method, path, body, headers=None):
        url = f"{self._url}/{path}"
        async with self._session.request(method, url, json=body, headers=headers) as response:
            await response.read()
            pod_is_gone = response.status in (404, 409, 422)
            assert response.ok or pod_is_gone, await response.text()


class Crowd:
    """Calls a hub on its own port, as its pods do, which spares the cores a proxy's work."""

    def __init__(self, hub, session, tokens, profiles):
        self.hub, self.tokens, self._session, self.profiles = hub, tokens, session, profiles
        self.process = psutil.Process(hub.local.pid)
        # A token from the hub's config is hashed 16,384 times at each use. One that it makes, once.
        self._admins_token = hub.token(ADMIN)
        port = json.loads((hub.local.directory / "identity.json").read_text())["hub_port"]
        self._url = f"http://{LOOPBACK}:{port}/hub/api"

    async def call(self, method, path, body=None, *, server_of=None):
        """With an admin's token, or that of a user's server. Returns the status and the body."""
        token = self.tokens[server_of] if server_of else self._admins_token
        async with self._session.request(
            method, self._url + path, json=body, headers={"Authorization": f"token {token}"}
        ) as response:
            return response.status, await response.read()

    async def start(self, user):
        """Follows its progress, as the user's page does. Returns whether it became ready."""
        choice = {"profile": self.profiles[user]}
        status, answer = await self.call("POST", f"/users/{user}/server", choice)
        if status != HTTPStatus.ACCEPTED:
            return status == HTTPStatus.CREATED or b"already running" in answer
        _, events = await self.call("GET", f"/users/{user}/server/progress")
        return b'"ready": true' in events

    async def strain(self, work):
        """Awaits the work, while someone asks who they are at a steady rate, answered or not."""
        latencies = []

        async def probe():
            sent = time.perf_counter()
            status, _ = await self.call("GET", "/user")
            assert status == HTTPStatus.OK
            latencies.append(1000 * (time.perf_counter() - sent))

        began, cpu_before = time.perf_counter(), self.cpu_seconds
        async with asyncio.TaskGroup() as tasks:
            working = tasks.create_task(work)
            while not working.done():
                tasks.create_task(probe())
                await asyncio.wait([working], timeout=1 / PROBES_A_SECOND)
            seconds, cpu_seconds = time.perf_counter() - began, self.cpu_seconds - cpu_before
        return working.result(), Strain(seconds, cpu_seconds, latencies)

    @property
    def cpu_seconds(self):
        return sum(self.process.cpu_times()[:2])


@asynccontextmanager
async def crowd_at(plane, hub, profiles, boot_seconds):
    kubelets = Kubelets(plane, hub.namespace, boot_seconds)
    unlimited = aiohttp.TCPConnector(limit=0)
    async with (
        aiohttp.ClientSession(connector=unlimited, timeout=_PATIENCE) as session,
        asyncio.TaskGroup() as tasks,
    ):
        running = tasks.create_task(kubelets.run())
        yield Crowd(hub, session, kubelets.tokens, profiles)
        running.cancel()


async def in_turns(action, items, at_once):
    """The results of the action on each item, so many at a time."""
    turns = asyncio.Semaphore(at_once)

    async def in_turn(item):
        async with turns:
            return await action(item)

    return await asyncio.gather(*map(in_turn, items))
