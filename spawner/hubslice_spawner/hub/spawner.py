"""What a spawner changes in the hub's handling of its server."""

import asyncio
from collections.abc import Awaitable, Callable
from types import SimpleNamespace
from typing import Any, Self

import aiohttp
import jupyterhub
from jupyterhub.objects import Server
from jupyterhub.spawner import Spawner
from jupyterhub.utils import make_ssl_context, maybe_future
from kubespawner import KubeSpawner

__all__ = ["HubSpawner", "SpawnerWithoutHub", "maybe_future"]

_SHUTDOWN_SECONDS = 10
_STAND_IN_ANSWER = SimpleNamespace(headers={"X-JupyterHub-Version": jupyterhub.__version__})


class HubSpawner(KubeSpawner):
    out_of_touch = False
    """Its node is lost, and it does not answer."""
    start_cancelled = False
    inherited_a_start = False
    """Its pod had yet to run when the hub began."""
    _saw_auth_state = False

    @property
    def ready(self) -> bool:
        """For a second after it cancels a start, the hub would tell the page that it is ready."""
        return bool(super().ready) and not self.start_cancelled

    @property
    def pending(self) -> str | None:
        return super().pending or ("check" if self.out_of_touch else None)

    @property
    def awaits_inherited_pod(self) -> bool:
        return self.inherited_a_start and super().pending == "check"

    @property
    def saved_options(self) -> dict[str, Any]:
        """Of its last start, even before a restart of the hub."""
        return dict(self.orm_spawner.user_options or {})

    def save_options(self, options: dict[str, Any]) -> None:
        self.user_options = self.orm_spawner.user_options = options
        self.user.db.commit()

    def saved_states(self) -> dict[str, dict[str, Any]]:
        """Of each of its owner's servers, by name."""
        return {name: row.state or {} for name, row in self.user.orm_spawners.items()}

    def set_out_of_touch(self, out_of_touch: bool) -> None:
        """Never of one that has stopped meanwhile, which the hub would take to be active."""
        self.out_of_touch = out_of_touch and self.server is not None

    def clear_state(self) -> None:
        self.start_cancelled = self.out_of_touch = False
        super().clear_state()

    async def run_auth_state_hook(self, auth_state: Any) -> None:
        self._saw_auth_state = True
        await super().run_auth_state_hook(auth_state)

    async def prepared(self) -> Self:
        """As for the spawn page, since a profile list may depend on the login."""
        if self.auth_state_hook and not (self.active or self._saw_auth_state):
            await self.run_auth_state_hook(await self.user.get_auth_state())
        return self

    async def answers(self, seconds: float, origin: str | None = None) -> bool:
        """Whether Jupyter does, asked as the hub asks at its start."""
        if self.server is None:
            return False
        server = Server.from_url(origin + self.server.base_url) if origin else self.server
        try:
            async with asyncio.timeout(seconds):
                await server.wait_up(http=True, ssl_context=self._tls(), extra_path="api")
        except (TimeoutError, OSError):
            return False
        return True

    async def ask_to_shut_down(self, token: str) -> None:
        """Jupyter then ends its kernels and itself, with no need of a kubelet."""
        if self.server is None:
            return
        url, headers = f"{self.server.url}api/shutdown", {"Authorization": f"token {token}"}
        try:
            async with (
                asyncio.timeout(_SHUTDOWN_SECONDS),
                aiohttp.ClientSession(headers=headers, raise_for_status=True) as session,
                session.post(url, ssl=self._tls() or True, allow_redirects=False),
            ):
                pass
        except (aiohttp.ClientError, TimeoutError) as error:
            # Not its repr, which holds the request's headers.
            self.log.warning("%s did not confirm its shutdown: %s", self.server.base_url, error)

    def _tls(self) -> Any:
        settings = self.user.settings
        return make_ssl_context(*(settings.get(f"internal_ssl_{x}") for x in ("key", "cert", "ca")))

    def judge_silence(
        self, is_excused: Callable[[], object], is_gone: Callable[[], object]
    ) -> None:
        """As it starts, the hub stops each server that does not answer within `http_timeout`."""

        async def wait(answer: Awaitable[Any]) -> Any:
            task = asyncio.ensure_future(answer)
            try:
                while not (await asyncio.wait([task], timeout=1))[0]:
                    if is_gone():
                        raise TimeoutError
                    if is_excused():
                        return _STAND_IN_ANSWER
                return task.result()
            finally:
                task.cancel()

        self.wrap_next_wait(wait)

    async def poll_now(self) -> None:
        """Have the hub find out that the server has ended. A stop could hit its successor."""
        if self.ready:
            await self.poll_and_notify()

    def wrap_next_wait(self, wrap: Callable[[Awaitable[Any]], Awaitable[Any]]) -> None:
        """After a start the hub waits for Jupyter's first answer, and would outwait a dead pod."""
        if (server := self.server) is None:  # started by other code than the hub's
            return

        async def wait_up(**options: Any) -> Any:
            del server.wait_up
            try:
                return await wrap(server.wait_up(**options))
            except asyncio.CancelledError:
                self.start_cancelled = True
                raise

        server.wait_up = wait_up


class SpawnerWithoutHub(Spawner):
    """The last base of a spawner that only makes manifests, on the command line."""

    start: Any = None  # a spawner must name these three, and KubeSpawner's come first
    stop: Any = None
    poll: Any = None

    def init_without_cluster(self, **settings: Any) -> None:
        """KubeSpawner's own constructor would connect to one."""
        Spawner.__init__(self, **settings)

    def get_env(self) -> dict[str, Any]:
        """The hub's addresses and tokens are not known here. KubeSpawner adds the rest."""
        return {}
