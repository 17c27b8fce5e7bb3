"""The pod that a hub would make of a template, from the hub's own spawner and without a hub."""

import copy
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from kubernetes_asyncio.client import ApiClient, CoreV1Api

from hubslice_config import Catalog
from hubslice_config.gpu_requests import gpu_request
from hubslice_config.profiles import compile_profiles
from hubslice_spawner.hub.spawner import SpawnerWithoutHub
from hubslice_spawner.kinds.notebook.handover import follow_shifts, has_shifts
from hubslice_spawner.kinds.notebook.manifest import hide_gpus
from hubslice_spawner.kinds.notebook.refusals import StartError
from hubslice_spawner.kinds.notebook.spawner import NotebookSpawner
from hubslice_spawner.policy.names import Renaming

Manifest = dict[str, Any]


class NoPod(Exception):
    """KubeSpawner refuses the settings."""


class _PaperSpawner(NotebookSpawner, SpawnerWithoutHub):
    hubslice: Any = None

    def __init__(self, **settings: Any) -> None:
        self.init_without_cluster(port=8888, **settings)
        self.clear_state()  # which names the pod
        self.pvc_name = self.pod_name.replace("jupyter", "claim", 1)


class PodMaker:
    def __init__(self, catalog: Catalog, settings: Mapping[str, Any], api: ApiClient) -> None:
        """`settings` are the hub's own. `api` only turns models into plain data."""
        self._catalog, self._settings, self._api = catalog, settings, api
        self._profiles = {profile["slug"]: profile for profile in compile_profiles(catalog)}

    async def pod(self, name: str, user: str = "someone", **options: str) -> Manifest:
        template = self._catalog.templates[name]
        profile = {k: v for k, v in self._profiles[name].items() if k != "allowed_groups"}
        owner = SimpleNamespace(name=user, id=0, groups=[])
        try:
            spawner = _PaperSpawner(user=owner, **copy.deepcopy(dict(self._settings)))
            spawner.hubslice = SimpleNamespace(
                catalog=self._catalog, profiles=[profile], retired_names=Renaming()
            )
            spawner.api, spawner.user_options = CoreV1Api(self._api), {"profile": name, **options}
            await spawner.load_user_options()
            pod = await spawner.get_pod_manifest()
            if has_shifts(self._catalog):
                follow_shifts(spawner, pod)
            hide_gpus(spawner, pod, gpu_request(template, self._catalog.pool_of(template)))
        except StartError as error:
            raise NoPod(error.jupyterhub_message.removeprefix(f"{name}: ")) from error
        except Exception as error:  # raw settings can fail anywhere within KubeSpawner
            raise NoPod(f"KubeSpawner cannot make its pod: {error}") from error
        return dict(self._api.sanitize_for_serialization(pod))
