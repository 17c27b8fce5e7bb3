"""A server that moves off a lost node outwaits the volume which that node still holds."""

from hubslice_cli.local.events import post_event
from hubslice_cli.local.kubelet import FROZEN
from hubslice_cli.local.nodes import node, set_readiness
from tests.support.hubs import eventually, running_hub, with_hubslice

CATALOG = {"templates": {"steady": {"cpu": 1, "restart": "on_node_loss"}}}
# The second pod never starts, and the test gives the cause.
SETTINGS = f"""
c.JupyterHub.tornado_settings = {{"slow_spawn_timeout": 0}}
c.KubeSpawner.delete_grace_period = 0
starts = []

def second_is_stuck(spawner):
    starts.append(spawner)
    stuck = len(starts) == 2
    spawner.start_timeout = 6 if stuck else 60
    spawner.extra_annotations = {{{FROZEN!r}: str(stuck).lower()}}

c.Spawner.pre_spawn_hook = second_is_stuck
"""


def test_a_start_that_timed_out_on_its_volume_is_tried_again(plane, add_nodes, tmp_path):
    add_nodes(node("one"), node("other"))
    with running_hub(plane, tmp_path, SETTINGS + with_hubslice(CATALOG)) as hub:
        user = hub.user()
        first = hub.run(user, "steady")
        eventually(
            lambda: hub.client.get(f"/hubslice/users/{user}/status").json()["run"]["started"]
        )
        set_readiness(plane.api, first["spec"]["nodeName"], "Unknown")
        eventually(lambda: hub.client.get(f"/hubslice/users/{user}/status").json()["notices"])
        plane.api.delete(hub.in_namespace("pods"), gracePeriodSeconds=0)

        def stuck():
            pod = hub.pod(user)
            return pod and pod["metadata"]["annotations"][FROZEN] == "true" and pod

        why = {"source": "attachdetach-controller", "reason": "FailedAttachVolume"}
        post_event(plane.api, eventually(stuck, 30), message="Multi-Attach error", **why)

        def told():
            notices = hub.client.get(f"/hubslice/users/{user}/status").json()["notices"]
            return [notice["code"] for notice in notices if notice["code"].startswith("move")]

        assert eventually(told, 60) == ["moved"]
        assert "Waiting for your storage to be attached" in hub.log
