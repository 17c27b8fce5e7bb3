"""Reaches a cluster as kubectl would, and finds the hub in it."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import aiohttp
import msgspec
from kubernetes_asyncio import config
from kubernetes_asyncio.client import ApiClient, Configuration

from hubslice_config.yaml_text import expanded
from hubslice_spawner.cluster.objects import Object
from hubslice_spawner.cluster.watch import ApiRefused, Kind, call

from .rights import Account

T = TypeVar("T", bound=Object)

_PAGE = 500
_WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


class Unreachable(Exception):
    pass


class Target(NamedTuple):
    kubeconfig: Path | None
    context: str | None
    namespace: str | None
    service_account: str


@asynccontextmanager
async def connected(kubeconfig: Path | None, context: str | None) -> AsyncIterator[ApiClient]:
    """Raises Unreachable, also for what goes wrong while the cluster is read."""
    settings = await _settings(kubeconfig, context)
    async with ApiClient(settings) as api:
        try:
            yield api
        except (ApiRefused, aiohttp.ClientError, OSError, ValueError) as error:
            problem = str(error) or type(error).__name__
            raise Unreachable(f"cannot read the cluster at {settings.host}: {problem}") from None


async def _settings(kubeconfig: Path | None, context: str | None) -> Configuration:
    settings = Configuration()
    named = str(kubeconfig or os.environ.get("KUBECONFIG", ""))
    path = named or str(Path.home() / ".kube/config")
    exists = any(expanded(Path(each)).exists() for each in path.split(os.pathsep) if each)
    if not exists and (named or "KUBERNETES_SERVICE_HOST" not in os.environ):
        raise Unreachable(f"cannot use the kubeconfig {path}: there is no such file")
    try:
        if not exists:
            config.load_incluster_config(settings)
        else:
            await config.load_kube_config(path, context, settings, persist_config=False)
    except (AttributeError, TypeError):
        raise Unreachable(f"cannot use the kubeconfig {path}: it names no cluster") from None
    except Exception as error:  # the loader lets a malformed file's own errors through
        raise Unreachable(f"cannot use the kubeconfig {path}: {error}") from None
    return settings


async def listed(api: Any, kind: Kind) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    query = {"fieldSelector": kind.fields, "limit": _PAGE}
    while True:
        async with call(api, "GET", kind.path, query) as response:
            page = msgspec.json.decode(await response.read())
        found += page["items"] or ()
        query["continue"] = page["metadata"].get("continue")
        if not query["continue"]:
            return found


async def listed_if_allowed(api: Any, kind: Kind) -> list[dict[str, Any]] | None:
    try:
        return await listed(api, kind)
    except ApiRefused as error:
        if error.status != 403:
            raise
        return None


async def by_name(api: Any, kind: Kind, model: type[T]) -> dict[str, T] | None:
    """None where the caller may not list them."""
    if (items := await listed_if_allowed(api, kind)) is None:
        return None
    return {item["metadata"]["name"]: msgspec.convert(item, model) for item in items}


async def find_account(api: Any, target: Target) -> Account | None:
    """Without a namespace: the caller if it is the hub, else the only account of that name."""
    name, caller = target.service_account, ""
    with suppress(ApiRefused):  # before Kubernetes 1.28
        async with call(api, "POST", _WHO_AM_I, {}, {"kind": "SelfSubjectReview"}) as response:
            caller = (await response.json())["status"]["userInfo"]["username"]
    own = Account(target.namespace or caller.rpartition(":")[0].rpartition(":")[2], name, True)
    if caller == own.user:
        return own
    if target.namespace:
        return Account(target.namespace, name, False)
    with suppress(ApiRefused):
        found = await listed(api, Kind("serviceaccounts", fields=f"metadata.name={name}"))
        if len(found) == 1:
            return Account(found[0]["metadata"]["namespace"], name, False)
    return None
