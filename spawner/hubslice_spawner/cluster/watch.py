"""Lists a kind of object and follows its changes, for as long as the hub runs."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

import aiohttp
import msgspec

from .objects import Object

log = logging.getLogger(__name__)

T = TypeVar("T")

_PAGE_SIZE = 250
_WATCH_SECONDS = 45
_ANSWER_SECONDS = 15
_NEWS_SECONDS = 4
_LONGEST_RETRY_SECONDS = 2.0
_FORBIDDEN_RETRY_SECONDS = 10.0
_TURN_SECONDS = 0.004


class Kind(NamedTuple):
    resource: str
    group: str = ""
    namespace: str | None = None
    labels: str = ""
    fields: str = ""

    @property
    def path(self) -> str:
        root = f"/apis/{self.group}/v1" if self.group else "/api/v1"
        scope = f"/namespaces/{self.namespace}" if self.namespace else ""
        return f"{root}{scope}/{self.resource}"

    @property
    def rule(self) -> str:
        """The RBAC rule that watching it takes."""
        where = f"a Role in {self.namespace}" if self.namespace else "a ClusterRole"
        rule = f'apiGroups: ["{self.group}"], resources: [{self.resource}], verbs: [list, watch]'
        return f"{{{rule}}} in {where}"


class ApiRefused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"HTTP {status}: {message}")
        self.status = status


class _ListMetadata(msgspec.Struct, rename="camel"):
    resource_version: str
    next_page: str = msgspec.field(default="", name="continue")


class _Page(msgspec.Struct):
    metadata: _ListMetadata
    items: list[msgspec.Raw] | None = None


class _Event(msgspec.Struct):
    type: str
    object: msgspec.Raw


_decode_page = msgspec.json.Decoder(_Page).decode
_decode_event = msgspec.json.Decoder(_Event).decode
_decode_head = msgspec.json.Decoder(Object).decode


@asynccontextmanager
async def call(
    api: Any, method: str, path: str, query: dict[str, Any], body: object = None
) -> AsyncIterator[aiohttp.ClientResponse]:
    """A request through the Kubernetes client, without its slow models."""
    form = "strategic-merge-patch+json" if method == "PATCH" else "json"
    patience = query.get("timeoutSeconds", 0) + _ANSWER_SECONDS
    response = await api.call_api(
        path,
        method,
        query_params=[(name, value) for name, value in query.items() if value],
        header_params={"Accept": "application/json", "Content-Type": f"application/{form}"},
        body=body,
        auth_settings=["BearerToken"],
        _preload_content=False,
        _request_timeout=aiohttp.ClientTimeout(sock_connect=5, sock_read=patience),
    )
    async with response:
        if not response.ok:
            raise ApiRefused(response.status, (await response.text())[:500])
        yield response


class Watch(Generic[T]):
    """Hands each object to `on_object` as `(namespace/name, object)`, and None once it is gone."""

    def __init__(
        self,
        kind: Kind,
        model: type[T],
        on_object: Callable[[str, T | None], None],
        on_health: Callable[[], None],
    ) -> None:
        self.kind = kind
        self.live = False
        self.forbidden = False
        self.listed = False
        self._decode = msgspec.json.Decoder(model).decode
        self._on_object = on_object
        self._on_health = on_health
        self._generations: dict[str, int] = {}  # the last list during which each key was seen
        self._generation = 0
        self._version = ""
        self._turn_ends = 0.0
        self._silence: asyncio.Timeout | None = None

    def expect_news(self) -> None:
        """Something has just changed, so a stream that stays silent hangs, and is replaced."""
        if self._silence and self._silence.when() is None:
            self._silence.reschedule(asyncio.get_running_loop().time() + _NEWS_SECONDS)

    def forget(self, key: str) -> None:
        """Of an object whose end is of no interest any more."""
        self._generations.pop(key, None)

    async def run(self, api: Any) -> NoReturn:
        failures, reported = 0, ""
        while True:
            try:
                if not self._version:
                    await self._list(api)
                await self._follow(api)
                failures, reported = 0, ""
                await asyncio.sleep(0.05)  # a proxy that ends every stream must not spin us
            except Exception as error:
                status = error.status if isinstance(error, ApiRefused) else None
                failures = 1 if self.live else failures + 1
                reported = "" if self.live else reported
                self._set_health(live=False, forbidden=status == 403)
                self._version = ""
                lack = f"it lacks the RBAC rule {self.kind.rule}"
                problem = lack if self.forbidden else str(error) or "the API server is silent"
                if status != 410 and problem != reported:
                    reported = problem
                    log.warning("HubSlice cannot watch %s: %s", self.kind.resource, problem)
                pause = min(0.05 * 2 ** min(failures, 10), _LONGEST_RETRY_SECONDS)
                if self.forbidden and not self.listed:  # a right that many hubs never get
                    pause = _FORBIDDEN_RETRY_SECONDS
                await asyncio.sleep(pause * random.uniform(0.5, 1))

    def _query(self, **more: object) -> dict[str, Any]:
        return {"labelSelector": self.kind.labels, "fieldSelector": self.kind.fields, **more}

    async def _list(self, api: Any) -> None:
        self._generation += 1
        query = self._query(limit=_PAGE_SIZE)
        while True:
            async with call(api, "GET", self.kind.path, query) as response:
                page = _decode_page(await response.read())
            for item in page.items or ():
                self._apply(item, gone=False)
                await self._share_the_loop()
            if not page.metadata.next_page:
                break
            query["continue"] = page.metadata.next_page
        for key in [key for key, seen in self._generations.items() if seen != self._generation]:
            del self._generations[key]
            self._on_object(key, None)
            await self._share_the_loop()
        self._version = page.metadata.resource_version
        self.listed = True

    async def _follow(self, api: Any) -> None:
        query = self._query(
            watch="true",
            allowWatchBookmarks="true",
            resourceVersion=self._version,
            timeoutSeconds=_WATCH_SECONDS,
        )
        try:
            async with (
                asyncio.timeout(None) as self._silence,
                call(api, "GET", self.kind.path, query) as response,
            ):
                self._set_health(live=True, forbidden=False)
                async for line in response.content:
                    if self._silence.when():
                        self._silence.reschedule(None)
                    self.handle(line)
                    await self._share_the_loop()
        finally:
            self._silence = None

    def handle(self, line: bytes) -> None:
        """Apply one line of a watch stream."""
        event = _decode_event(line)
        if event.type == "ERROR":
            status = msgspec.json.decode(event.object)
            raise ApiRefused(status.get("code", 500), status.get("message", ""))
        if event.type == "BOOKMARK":
            self._version = _decode_head(event.object).metadata.resource_version
        else:
            self._version = self._apply(event.object, gone=event.type == "DELETED")

    def _apply(self, encoded: msgspec.Raw, gone: bool) -> str:
        decoded = self._decode(encoded)
        metadata = (decoded if isinstance(decoded, Object) else _decode_head(encoded)).metadata
        key = f"{metadata.namespace}/{metadata.name}" if metadata.namespace else metadata.name
        if gone:
            self._generations.pop(key, None)
        else:
            self._generations[key] = self._generation
        self._on_object(key, None if gone else decoded)
        return metadata.resource_version

    async def _share_the_loop(self) -> None:
        if time.monotonic() > self._turn_ends:
            await asyncio.sleep(0)
            self._turn_ends = time.monotonic() + _TURN_SECONDS

    def _set_health(self, live: bool, forbidden: bool) -> None:
        if (live, forbidden) != (self.live, self.forbidden):
            self.live, self.forbidden = live, forbidden
            self._on_health()
