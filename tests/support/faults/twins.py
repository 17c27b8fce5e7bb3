"""Hubs whose servers have volumes, and whose databases can be backed up and restored."""

import sqlite3
from contextlib import closing, contextmanager

from hubslice_cli.local.hub import LocalHub
from tests.support.faults.rig import AS_IN_THE_CHART, RIGHTS
from tests.support.hubs import Hub, give_rights, with_hubslice

NAMESPACE = "twins"
HUBS_OWN, HUBSLICES = "jupyterhub.sqlite", "hubslice.sqlite"
_SMALL = {"pool": "cpu", "cpu": 1}
_HOME = {
    "storage_pvc_ensure": True,
    "storage_capacity": "1Gi",
    "volumes": [{"name": "home", "persistentVolumeClaim": {"claimName": "{pvc_name}"}}],
    "extra_pod_config": {"nodeName": "cpu"},  # nothing here would provision its volume
}
_JUPYTER = {"cmd": ["jupyterhub-singleuser"]}
_SETTINGS = """
# KubeSpawner 7.0 deletes a named server's claim only with the one field, and 7.1 with the other.
c.KubeSpawner.pvc_name_template = "claim-{user_server}{servername}"
# A service's name would not resolve here.
c.KubeSpawner.get_pod_url = lambda spawner, pod: f"http://{pod['status']['podIP']}:8888"
"""
CATALOG = {
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "gpu": {"labels": {"kubernetes.io/hostname": "gpu-1"}, "gpu": {"model": "T4"}},
    },
    "templates": {
        "small": _SMALL,
        "large": _SMALL | {"cpu": 2},
        "huge": _SMALL | {"cpu": 8},
        "cards": {"pool": "gpu", "cpu": 1, "gpu": 3},
        "served": _SMALL | {"kubespawner_override": {"services_enabled": True}},
        "home": _SMALL | {"kubespawner_override": _HOME},
        "jupyter": _SMALL | {"kubespawner_override": _JUPYTER},
    },
    "quotas": {"default": {"cpu": 4, "gpus": 3}},
}


@contextmanager
def twin(plane, directory, settings=""):
    config = AS_IN_THE_CHART + with_hubslice(CATALOG) + _SETTINGS + settings
    kubeconfig = give_rights(plane, NAMESPACE, RIGHTS)
    local = LocalHub(directory, kubeconfig=kubeconfig, config=config, namespace=NAMESPACE)
    hub = Hub(local, plane.api, NAMESPACE)
    with local, hub.client:
        yield hub
        local.stop(kill=True)


def back_up(hub, *names):
    return {
        name: _copy(hub.local.directory / name, hub.local.directory / f"{name}.backup")
        for name in names
    }


def restore(hub, backups):
    """A database whose backup is None is reset."""
    hub.local.stop(kill=True)
    for name, backup in backups.items():
        for ending in ("", "-wal", "-shm", "-journal"):
            (hub.local.directory / (name + ending)).unlink(missing_ok=True)
        if backup:
            _copy(backup, hub.local.directory / name)
    hub.local.start()


def _copy(source, target):
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)
    return target
