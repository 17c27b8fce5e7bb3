"""Has the hub's spawn page keep what was chosen, and start a server only when asked, and once."""

import asyncio
from typing import Any
from urllib.parse import urlencode
from weakref import WeakValueDictionary

from jupyterhub.handlers import BaseHandler
from jupyterhub.utils import maybe_future
from tornado import web

from .servers import spawner_in_use

_KEPT_IN_QUERY = ("next", "display_name")
_posts: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()


class CarefulSpawnPage(BaseHandler):
    asked_options: dict[str, Any] | None = None
    """Of the start that this request tried. The form finds them through `spawner.handler`."""

    async def get(self, *in_path: str) -> None:
        if "_xsrf" not in self.request.query_arguments:
            await maybe_future(super().get(*in_path))
            return
        # The address of a form that was sent. The hub would take its query for an order to start.
        kept = {it: value for it in _KEPT_IN_QUERY if (value := self.get_query_argument(it, ""))}
        self.redirect(f"{self.request.path}?{urlencode(kept)}".removesuffix("?"))

    async def post(self, *in_path: str) -> None:
        self.asked_options = {"team": self.get_body_argument("team", "")}  # if its form is refused
        try:
            # Of two clicks, the second then finds the first's start under way.
            async with _posts.setdefault(self._names(), asyncio.Lock()):
                await maybe_future(super().post(*in_path))
        except web.HTTPError as error:
            # The hub has checked the caller's scopes by the time that it answers 400.
            spawner = self._spawner() if error.status_code == 400 else None
            if not (spawner and spawner.active):
                raise
            await self._answer_for_active(spawner)

    async def spawn_single_user(self, *args: Any, **given: Any) -> Any:
        self.asked_options = given.get("options")
        return await super().spawn_single_user(*args, **given)

    async def _render_own_form(self, values: dict[str, Any]) -> str:
        """After a refusal, the hub gives the default server's form, whichever was refused."""
        spawner = values["for_user"].spawners[self._names()[1]]
        spawner.handler = self
        form = await (await spawner.prepared()).get_options_form()
        own = {"spawner": spawner, "spawner_options_form": form}
        return str(await super().render_template("spawn.html", **values | own))

    def render_template(self, name: str, sync: bool = False, **values: Any) -> Any:
        if name == "spawn.html" and self.request.method == "POST":
            return self._render_own_form(values)
        return super().render_template(name, sync, **values)

    async def _answer_for_active(self, spawner: Any) -> None:
        url = self._get_pending_url(spawner.user, spawner.name)
        form = {field: self.get_body_arguments(field) for field in self.request.body_arguments}
        if spawner.pending != "stop" and await spawner.was_started_with(form):
            self.redirect(url)
            return
        self.set_status(409)
        values = {"spawner": spawner, "pending_url": url}
        self.finish(await self.render_template("hubslice_active.html", **values))

    def _names(self) -> tuple[str, str]:
        """The owner's and the server's."""
        user, server = [*self.path_args, "", ""][:2]
        return user or getattr(self.current_user, "name", ""), server

    def _spawner(self) -> Any:
        owner, name = self._names()
        user = self.find_user(owner)
        return user and spawner_in_use(user, name)
