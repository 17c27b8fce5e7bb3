from contextlib import closing

import psutil
import pytest

from hubslice_cli.local.kube_api import KubeApi, KubeApiError
from hubslice_cli.local.nodes import add_node, node
from hubslice_cli.local.rbac import CHART_RULES, EXTRA_CLUSTER_RULES
from tests.support.local_cluster import eventually, listening_addresses, those


def test_only_the_api_server_listens_and_only_on_loopback(local_plane):
    children = psutil.Process().children(recursive=True)
    ours = those(children, lambda child: child.cwd() == str(local_plane.directory))
    assert [address.ip for address in listening_addresses(ours)] == ["127.0.0.1"]
    assert local_plane.directory.stat().st_mode & 0o777 == 0o700
    assert local_plane.kubeconfig.stat().st_mode & 0o777 == 0o600


def test_an_account_has_the_given_rights_and_no_others(local_plane, space):
    kubeconfig = local_plane.kubeconfig_for("hub", space.name, rules=CHART_RULES)
    with closing(KubeApi.from_kubeconfig(kubeconfig)) as api:
        assert api.get(space.pods)["items"] == []
        for path in ("/api/v1/nodes", "/api/v1/namespaces/default/pods"):
            with pytest.raises(KubeApiError, match=r"403: .* is forbidden"):
                api.get(path)

        local_plane.kubeconfig_for("hub", space.name, rules=[], cluster_rules=EXTRA_CLUSTER_RULES)
        assert api.get("/api/v1/nodes")["items"]
        with pytest.raises(KubeApiError, match="403"):
            api.get(f"/api/v1/namespaces/{space.name}/secrets")


def test_a_node_that_is_not_ready_gets_no_pods(local_plane, space):
    broken = node("broken")
    broken["status"]["conditions"][0]["status"] = "False"
    add_node(local_plane.api, broken)
    add_node(local_plane.api, node("sound"))
    for name in ("broken", "sound"):
        space.create(name, spec={"nodeSelector": {"kubernetes.io/hostname": name}})

    assert space.wait_for("sound", "Running")["spec"]["nodeName"] == "sound"
    conditions = eventually(lambda: space.get("broken")["status"].get("conditions"))
    assert conditions[0]["reason"] == "Unschedulable"
