"""A hub answers others during a burst of starts."""

import asyncio

from jupyterhub import apihandlers, handlers

from hubslice_spawner.hub.server_routes import extend_server_routes


async def test_others_are_served_between_the_starts_of_a_burst(monkeypatch):
    served = []

    async def prepare(handler):
        served.append("start")

    monkeypatch.setattr(handlers.BaseHandler, "prepare", prepare)
    for package in (handlers, apihandlers):
        monkeypatch.setattr(package, "default_handlers", list(package.default_handlers))
    extend_server_routes()
    extend_server_routes()  # as when the config is read again
    routes = {
        route[0]: route[1] for route in handlers.default_handlers + apihandlers.default_handlers
    }
    page, api = routes["/spawn"], routes["/api/users/([^/]+)/server"]
    assert f"{page.__module__}.{page.__name__}" == "jupyterhub.handlers.pages.SpawnHandler"

    burst = asyncio.gather(*(object.__new__(kind).prepare() for kind in [page, api] * 10))
    while not burst.done():
        served.append("other")
        await asyncio.sleep(0)
    assert served.count("start") == 20
    assert "start start" not in " ".join(served)
