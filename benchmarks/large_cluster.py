"""The cluster view at 5,000 nodes and 50,000 pods, fed recorded lists and events over HTTP."""

import asyncio
import json
import multiprocessing
import socket
import time

import msgspec
from aiohttp import web
from kubernetes_asyncio.client import ApiClient, Configuration

from benchmarks import workloads
from benchmarks.figures import Figure
from hubslice_config import Catalog
from hubslice_spawner.cluster.objects import PodSpec
from hubslice_spawner.configuration import collect_garbage_calmly
from hubslice_spawner.store.database import Database
from tests.support.stand_ins import open_parts

EVENTS = 2000


def _replay(listener, nodes, pods):
    """Answers paged lists, and leaves watches open."""
    recorded = {
        "nodes": [json.dumps(workloads.nth_node(n)) for n in range(nodes)],
        "pods": [json.dumps(workloads.nth_pod(n, nodes)) for n in range(pods)],
    }

    async def answer(request):
        if "watch" in request.query:
            await web.StreamResponse().prepare(request)
            await asyncio.sleep(600)
        items = recorded.get(request.match_info["path"].removeprefix("api/v1/"), [])
        start = int(request.query.get("continue", 0))
        end = start + int(request.query["limit"])
        metadata = {"resourceVersion": "1", "continue": str(end) if end < len(items) else ""}
        page = ",".join(items[start:end])
        return web.Response(text=f'{{"metadata": {json.dumps(metadata)}, "items": [{page}]}}')

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    web.run_app(app, sock=listener, print=None)


async def _measure(port, nodes):
    async with ApiClient(Configuration(host=f"http://127.0.0.1:{port}")) as client:
        database = Database("sqlite://", {})
        parts = await open_parts(Catalog(), database, lambda: int(time.time()), "hub", client)
        longest = 0
        while not parts.view.knows_capacity:
            began = time.perf_counter()
            await asyncio.sleep(0.001)
            longest = max(longest, time.perf_counter() - began)

        limits = {"cpu": 2, "nvidia.com/mig-1g.10gb": 1}
        spec = {"containers": [{"resources": {"limits": limits}}], "nodeSelector": {"pool": "a100"}}
        pod = parts.rules.effective_pod(msgspec.convert(spec, PodSpec))
        before = parts.capacity.availability(pod).free
        added = [
            {"type": "ADDED", "object": workloads.nth_pod(-n - 1, nodes)} for n in range(EVENTS)
        ]
        lines = [json.dumps(event).encode() for event in added]
        began = time.perf_counter()
        for line in lines:
            parts.view.watch.handle(line)
            after = parts.capacity.availability(pod).free
        cost = (time.perf_counter() - began) / EVENTS
        assert after < before
        await parts.tasks.cancel_all()
        await database.close()
    return longest, cost


def _at(nodes, pods):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.Process(target=_replay, args=(listener, nodes, pods))
        server.start()
        try:
            return asyncio.run(_measure(listener.getsockname()[1], nodes))
        finally:
            server.kill()


def run():
    collect_garbage_calmly()  # as in a hub
    (_, small), (longest, large) = _at(500, 5000), _at(5000, 50_000)
    return [
        Figure(
            "A pod event and a fresh count, at 500 and at 5,000 nodes",
            f"{small * 1e6:.0f} and {large * 1e6:.0f} µs",
            "",
            "does not grow (within 1.5 times)",
            large <= 1.5 * small,
        ),
        Figure(
            "Longest hold of the event loop while listing 5,000 nodes and 50,000 pods",
            f"{longest * 1000:.0f} ms",
            "",
            "under 50 ms",
            longest < 0.05,
        ),
    ]
