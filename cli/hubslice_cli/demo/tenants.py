"""Made-up people whose pods already hold part of the cluster. No process runs in them."""

from typing import NamedTuple

from hubslice_cli.demo.pools import GPU
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.kube_api import Object

NAMESPACE = "other-tenants"


class _Group(NamedTuple):
    people: tuple[str, ...]
    node: str
    each_holds: dict[str, str]


_GROUPS = (
    _Group(("bea", "chen", "dara"), "cpu-1", {"cpu": "2", "memory": "8Gi"}),
    _Group(
        ("emil", "farah", "goran", "hana"),
        "a100-1",
        {"cpu": "2", "memory": "8Gi", "nvidia.com/mig-1g.10gb": "1"},
    ),
    _Group(  # all that there are, so that one card says "Full"
        ("ines", "jamal", "kaito", "lena"),
        "a100-1",
        {"cpu": "4", "memory": "16Gi", "nvidia.com/mig-2g.20gb": "1"},
    ),
    _Group(
        ("mateo", "nia"), "a100-1", {"cpu": "16", "memory": "64Gi", "nvidia.com/mig-3g.40gb": "1"}
    ),
    _Group(("omar",), "vgpu-1", {"cpu": "4", "memory": "16Gi", GPU: "1"}),
    _Group(("priya", "quinn", "rosa"), "t4-1", {"cpu": "2", "memory": "8Gi", GPU: "1"}),
)


def add_tenants(plane: ControlPlane) -> None:
    plane.create_namespace(NAMESPACE)
    for group in _GROUPS:
        for person in group.people:
            plane.api.post(f"/api/v1/namespaces/{NAMESPACE}/pods", _pod(person, group))


def _pod(person: str, group: _Group) -> Object:
    container = {"name": "work", "image": "work", "resources": {"limits": group.each_holds}}
    return {
        "metadata": {"name": person},
        # Bound from birth, so that the first counts are already the final ones.
        "spec": {"nodeName": group.node, "containers": [container]},
    }
