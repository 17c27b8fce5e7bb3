"""Stands between a hub and the real API server, on loopback, and fails on request."""

import asyncio
import base64
import json
import re
import ssl
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web

from hubslice_cli.local.ports import LOOPBACK, free_port

PASSED_ON = ("Authorization", "Content-Type", "Accept")


def status(code, message):
    return {"kind": "Status", "status": "Failure", "code": code, "message": message}


@dataclass
class Trap:
    """Catches requests: with `answer` it gives that status, and otherwise never answers.

    Where it `delivers`, the API server gets the request all the same.
    """

    pattern: str
    answer: int | None = None
    delivers: bool = False
    times: float = float("inf")
    caught: int = 0


@dataclass(eq=False)
class Stream:
    response: web.StreamResponse
    upstream: aiohttp.ClientResponse
    hangs: bool = False
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class ApiProxy:
    def __init__(self, kubeconfig, directory):
        config = json.loads(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self._server, self._tls = cluster["server"], ssl.create_default_context(cadata=authority)
        self._port = free_port()
        config["clusters"][0]["cluster"] = {"server": f"http://{LOOPBACK}:{self._port}"}
        self.kubeconfig = directory / "proxied.kubeconfig"
        self.kubeconfig.write_text(json.dumps(config))
        self.page_size = None
        self.seen = Counter()
        self._traps, self._streams = [], set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._do(self._open())
        return self

    def __exit__(self, *_):
        self._do(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @contextmanager
    def away(self):
        self._do(self._close())
        try:
            yield
        finally:
            self._do(self._open())

    @contextmanager
    def trap(self, pattern, **how):
        """`pattern` is looked for in `METHOD path?query`."""
        trap = Trap(pattern, **how)
        self._traps = [*self._traps, trap]
        try:
            yield trap
        finally:
            self._traps = [each for each in self._traps if each is not trap]

    def hang_watches(self):
        """The open ones pass nothing on from now, and never end."""
        self._do(self._hang())

    def end_watches(self):
        self._do(self._end(b""))

    def expire_watches(self):
        expired = {"type": "ERROR", "object": status(410, "too old resource version")}
        self._do(self._end(json.dumps(expired).encode() + b"\n"))

    def _do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _open(self):
        connector = aiohttp.TCPConnector(ssl=self._tls, limit=0)
        self._session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        self._site = web.TCPSite(self._runner, LOOPBACK, self._port)
        await self._site.start()

    async def _close(self):
        for connection in self._runner.server.connections:
            if connection.transport:
                connection.transport.abort()
        await self._runner.cleanup()
        await self._session.close()

    async def _hang(self):
        for stream in self._streams:
            stream.hangs = True

    async def _end(self, last_words):
        for stream in list(self._streams):
            stream.hangs = True
            with suppress(ConnectionError):
                await stream.response.write(last_words)
            stream.ended.set()
            stream.upstream.close()

    async def _handle(self, request):
        query, body = dict(request.query), await request.read()
        if "limit" in query and self.page_size:
            query["limit"] = self.page_size
        self.seen.update(query.keys() & {"continue", "limit", "watch"})
        self.seen["list of notebooks"] += query.keys() >= {"limit", "labelSelector"}
        line = f"{request.method} {request.path_qs}"
        traps = (t for t in self._traps if t.caught < t.times and re.search(t.pattern, line))
        headers = {name: request.headers[name] for name in PASSED_ON if name in request.headers}

        def forward():
            url = self._server + request.path
            return self._session.request(
                request.method, url, params=query, headers=headers, data=body or None
            )

        if trap := next(traps, None):
            if trap.delivers:
                async with forward():
                    pass
            trap.caught += 1
            if trap.answer is None:
                await asyncio.Event().wait()
            refusal = status(trap.answer, "the proxy says so")
            return web.json_response(refusal, status=trap.answer, headers={"Retry-After": "1"})
        async with forward() as upstream:
            if upstream.ok and "watch" in query:
                return await self._relay(request, upstream)
            answer = await upstream.read()
            return web.Response(
                body=answer, status=upstream.status, content_type=upstream.content_type
            )

    async def _relay(self, request, upstream):
        stream = Stream(web.StreamResponse(headers={"Content-Type": "application/json"}), upstream)
        await stream.response.prepare(request)
        self._streams.add(stream)
        try:
            with suppress(aiohttp.ClientError, ConnectionError):
                async for line in upstream.content:
                    if not stream.hangs:
                        await stream.response.write(line)
            if stream.hangs:
                await stream.ended.wait()
        finally:
            self._streams.remove(stream)
        return stream.response
