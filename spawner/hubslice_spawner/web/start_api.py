"""What the hub's own pages ask while they are open."""

from tornado import web

from ..hub.people import person_of
from ..policy.stamp import NOTEBOOK
from ..store.workloads import WorkloadKey
from .access import parts_of, require_login_of, require_user
from .banner import Banner, banner_of
from .forms import ServerQuery
from .json_handler import JsonHandler
from .operation import OWNER, OWNER_IN_PERSON, operation


class BannerHandler(JsonHandler):
    def counts_as_activity(self) -> bool:
        """A tab that was left open is not a person at work."""
        return False

    def is_logged(self) -> bool:
        return self.get_status() != 200 and super().is_logged()

    @operation(
        "/users/{user}/banner",
        "getBanner",
        "The notices and the place in line that the hub's pages show",
        OWNER,
        query=ServerQuery,
    )
    async def get(self, name: str) -> Banner:
        spawner = await self.spawner_of(require_user(self, name))
        return await banner_of(await parts_of(self), spawner)


class CancelStartHandler(JsonHandler):
    @operation(
        "/users/{user}/cancel-start",
        "cancelStart",
        "Cancel a start, and never stop a server that has started",
        OWNER_IN_PERSON,
        status=204,
        query=ServerQuery,
        errors={409: "It has started, or may have."},
        notes="It does nothing for a server that is stopped.",
    )
    async def post(self, name: str) -> None:
        user, parts = require_login_of(self, name), await parts_of(self)
        spawner = await self.spawner_of(user)
        key = WorkloadKey(NOTEBOOK, person_of(user).account, spawner.name)
        if spawner.pending == "spawn" or spawner.awaits_inherited_pod:
            await parts.stopper.stop(key)
        elif spawner.ready:
            raise web.HTTPError(409, "Your server has started meanwhile, so it was not stopped.")
        elif spawner.pending == "check":
            raise web.HTTPError(409, "Your server may be running. The hub is checking, so wait.")
