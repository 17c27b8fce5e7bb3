"""Reaches a cluster as kubectl would, and finds the hub in it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
from kubernetes_asyncio import config
from kubernetes_asyncio.client import ApiClient, Configuration

from hubslice_config.yaml_text import expanded
from hubslice_spawner.cluster.objects import Object
from hubslice_spawner.cluster.watch import ApiRefused, Kind, call

from .rights import Account

T = TypeVar("T", bound=Object)

_WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


class Unreachable(Exception):
    pass


class Target(NamedTuple):
    kubeconfig: Path | None
    context: str | None
    namespace: str | None
    service_account: str


async def connect(target: Target) -> ApiClient:
    settings = Configuration()
    named = str(target.kubeconfig or os.environ.get("KUBECONFIG", ""))
    path = named or str(Path.home() / ".kube/config")
    exists = any(expanded(Path(each)).exists() for each in path.split(os.pathsep) if each)
    if not exists and (named or "KUBERNETES_SERVICE_HOST" not in os.environ):
        raise Unreachable(f"cannot use the kubeconfig {path}: there is no such file")
    try:
        if not exists:
            config.load_incluster_config(settings)
        else:
            await config.load_kube_config(path, target.context, settings, persist_config=False)
    except (AttributeError, TypeError):
        raise Unreachable(f"cannot use the kubeconfig {path}: it names no cluster") from None
    except Exception as error:  # the loader lets a malformed file's own errors through
        raise Unreachable(f"cannot use the kubeconfig {path}: {error}") from None
    return ApiClient(settings)


async def listed(api: Any, kind: Kind, model: type[T]) -> list[T]:
    async with call(api, "GET", kind.path, {"fieldSelector": kind.fields}) as response:
        items = msgspec.json.decode(await response.read())["items"]
    return [msgspec.convert(item, model) for item in items or ()]


async def by_name(api: Any, kind: Kind, model: type[T]) -> dict[str, T] | None:
    """None where the caller may not list them."""
    try:
        return {each.metadata.name: each for each in await listed(api, kind, model)}
    except ApiRefused as error:
        if error.status != 403:
            raise
        return None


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
        found = await listed(api, Kind("serviceaccounts", fields=f"metadata.name={name}"), Object)
        if len(found) == 1:
            return Account(found[0].metadata.namespace, name, False)
    return None
