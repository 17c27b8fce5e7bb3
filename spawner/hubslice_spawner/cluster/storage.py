"""What a restart keeps: the volumes of a running pod, and the nodes that can mount them."""

from pathlib import PurePosixPath
from typing import NamedTuple

from .objects import NodeTerm
from .pod_api import PodApi
from .pod_watches import Json
from .workload_pod import MAIN_CONTAINER

# Not hostPath, which stays behind on its node, nor inline csi, which ends with its pod.
_LASTING = ("persistentVolumeClaim", "nfs", "cephfs", "azureFile")


class Storage(NamedTuple):
    kept: list[str]
    """The paths of mounts that outlive the pod."""
    home_is_kept: bool
    terms: list[tuple[NodeTerm, ...]]
    """For each volume that is tied to some nodes, the terms of which a node must meet one."""
    unchecked: bool
    """We cannot tell from where one of them can be reached."""


async def storage_of(pod: Json, api: PodApi) -> Storage:
    volumes = {volume["name"]: volume for volume in pod["spec"].get("volumes", ())}
    notebook = next(each for each in pod["spec"]["containers"] if each["name"] == MAIN_CONTAINER)
    mounts = [
        mount
        for mount in notebook.get("volumeMounts", ())
        if not mount.get("readOnly") and volumes[mount["name"]].keys() & _LASTING
    ]
    terms, unchecked = [], False
    for name in {mount["name"] for mount in mounts}:
        if claim := volumes[name].get("persistentVolumeClaim"):
            found = await api.volume_terms(pod["metadata"]["namespace"], claim["claimName"])
            terms += [found] if found else []
            unchecked |= found is None

    env = {variable["name"]: variable.get("value") for variable in notebook.get("env", ())}
    home = env.get("HOME") or notebook.get("workingDir")
    # Unless the pod says where its home is, that is up to the image.
    homes = [home] if home else ["/home/jovyan", f"/home/{env.get('JUPYTERHUB_USER')}"]
    paths = [mount["mountPath"] for mount in mounts]
    at_home = (PurePosixPath(each).is_relative_to(path) for each in homes for path in paths)
    return Storage(paths, any(at_home), terms, unchecked)
