"""What keeps a busy hub answering, and its memory flat."""

import asyncio

import msgspec
from jupyterhub import apihandlers, handlers

from hubslice_spawner.cluster.objects import PodSpec
from hubslice_spawner.cluster.specs import shared_spec
from hubslice_spawner.hub.throttle import add_throttle


async def test_others_are_served_between_the_starts_of_a_burst(monkeypatch):
    served = []

    async def prepare(handler):
        served.append("start")

    monkeypatch.setattr(handlers.BaseHandler, "prepare", prepare)
    for package in (handlers, apihandlers):
        monkeypatch.setattr(package, "default_handlers", list(package.default_handlers))
    add_throttle()
    add_throttle()  # as when the config is read again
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


def test_pods_of_one_size_share_a_spec_and_so_its_cached_judgements():
    def plain(user, cpu):
        container = {"name": "notebook", "resources": {"limits": {"cpu": cpu, "memory": 2**30}}}
        container["env"] = [{"name": "JUPYTERHUB_USER", "value": user}]
        toleration = {"key": "gpu", "operator": "Exists"}
        return {"containers": [container], "tolerations": [toleration], "nodeSelector": {"a": None}}

    spec = shared_spec(plain("ann", 0.5))
    assert spec is shared_spec(plain("bob", 0.5))
    assert spec is not shared_spec(plain("ann", 1))
    assert repr(spec) == repr(msgspec.convert(plain("ann", 0.5), PodSpec))
