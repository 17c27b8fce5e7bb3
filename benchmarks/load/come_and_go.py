"""Part of a hub's config: a route that starts and stops servers by calling their spawners.

JupyterHub's own share of that (tokens, its database, the proxy) would take three times as long.
"""

import asyncio

from jupyterhub import apihandlers
from jupyterhub.scopes import needs_scope


async def _come_and_go(user, profile, times):
    for _ in range(times):
        spawner = user.spawners[""]
        spawner.user_options, spawner.api_token = {"profile": profile}, "unused"
        spawner.clear_state()
        spawner._spawn_pending = True
        await spawner.start()
        spawner._spawn_pending, spawner._stop_pending = False, True
        await spawner.stop(now=True)
        del user.spawners[""]  # as the hub does


class ComeAndGoHandler(apihandlers.APIHandler):
    @needs_scope("admin:servers")
    async def post(self, times):
        choices = [(self.find_user(name), wish) for name, wish in self.get_json_body().items()]
        await asyncio.gather(*(_come_and_go(*choice, int(times)) for choice in choices))


apihandlers.default_handlers.append((r"/api/come-and-go/(\d+)", ComeAndGoHandler))
