"""Single API calls about one pod. Each raises `ApiRefused` as the API server answers."""

from contextlib import suppress
from typing import Any

import aiohttp
import msgspec

from hubslice_config.periods import seconds

from ..policy.sizes import Size
from .objects import NodeSelector, NodeTerm
from .pod_watches import Json, time_of
from .watch import ApiRefused, Kind, call
from .workload_pod import MAIN_CONTAINER


class PodApi:
    def __init__(self, api: Any) -> None:
        self._api = api

    async def events_of(self, key: str, uid: str, since: int) -> dict[str, int]:
        """When each kind of event last befell a pod, which may be gone."""
        namespace, _, name = key.partition("/")
        pod = f"involvedObject.uid={uid}" if uid else f"involvedObject.name={name}"
        try:
            events = await self._get(Kind("events", namespace=namespace).path, fieldSelector=pod)
        except ApiRefused as error:
            if error.status != 403:
                raise
            return {}
        times = sorted((seconds(time_of(e)), e.get("reason", "")) for e in events["items"])
        return {reason: at for at, reason in times if uid or at >= since}

    async def is_gone(self, key: str) -> bool:
        """False too where the API server cannot say."""
        try:
            await self._get(_path(key))
        except (ApiRefused, aiohttp.ClientError, TimeoutError) as error:
            return isinstance(error, ApiRefused) and error.status == 404
        return False

    async def delete(self, key: str, uid: str, grace: int) -> None:
        """A newer pod of the same name is spared."""
        options = {"preconditions": {"uid": uid}, "gracePeriodSeconds": grace}
        try:
            async with call(self._api, "DELETE", _path(key), {}, options):
                pass
        except ApiRefused as error:
            if error.status not in (404, 409):
                raise

    async def create(self, namespace: str, pod: Json) -> None:
        async with call(self._api, "POST", Kind("pods", namespace=namespace).path, {}, pod):
            pass

    async def labelled(self, namespace: str, selector: str) -> list[Json]:
        found = await self._get(Kind("pods", namespace=namespace).path, labelSelector=selector)
        return list(found["items"])

    async def resize(self, key: str, uid: str, size: Size) -> None:
        containers = [{"name": MAIN_CONTAINER, "resources": size.as_resources()}]
        patch = {"metadata": {"uid": uid}, "spec": {"containers": containers}}
        async with call(self._api, "PATCH", f"{_path(key)}/resize", {}, patch):
            pass

    async def metadata_of(self, kind: str, namespace: str, name: str) -> Json | None:
        """Of something that goes with a pod, such as a `secret`. None if there is none."""
        try:
            found = await self._get(f"{Kind(f'{kind}s', namespace=namespace).path}/{name}")
        except ApiRefused as error:
            if error.status != 404:
                raise
            return None
        return dict(found["metadata"])

    async def claim_annotations(self, namespace: str) -> list[Json]:
        """Of each volume claim. Empty if we may not list them."""
        try:
            found = await self._get(Kind("persistentvolumeclaims", namespace=namespace).path)
        except ApiRefused as error:
            if error.status != 403:
                raise
            return []
        return [claim["metadata"].get("annotations", {}) for claim in found["items"]]

    async def volume_terms(self, namespace: str, claim: str) -> tuple[NodeTerm, ...] | None:
        """The nodes that can mount a claim: any, if empty. None if we may not know."""
        with suppress(ApiRefused, KeyError):
            bound = await self._get(f"{Kind('persistentvolumeclaims', '', namespace).path}/{claim}")
            volume = await self._get(
                f"{Kind('persistentvolumes').path}/{bound['spec']['volumeName']}"
            )
            required = volume["spec"].get("nodeAffinity", {}).get("required", {})
            return msgspec.convert(required, NodeSelector).node_selector_terms
        return None

    async def _get(self, path: str, **query: str) -> Json:
        async with call(self._api, "GET", path, query) as response:
            return dict(await response.json())


def _path(key: str) -> str:
    namespace, _, name = key.partition("/")
    return f"{Kind('pods', namespace=namespace).path}/{name}"
