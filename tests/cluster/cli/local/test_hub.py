import httpx
import psutil
import pytest

from hubslice_cli.local.errors import LocalClusterError
from hubslice_cli.local.hub import CHART_RULES, LocalHub
from tests.support.local_cluster import alive, eventually


def test_a_server_of_stock_kubespawner_outlives_a_killed_hub(local_plane, space, tmp_path):
    kubeconfig = local_plane.kubeconfig_for("hub", space.name, rules=CHART_RULES)
    with (
        LocalHub(tmp_path, kubeconfig=kubeconfig, namespace=space.name) as hub,
        httpx.Client(base_url=hub.url, timeout=60, trust_env=False) as client,
    ):
        client.headers["Authorization"] = f"token {hub.admin_token}"
        client.post("/hub/api/users/admin/server").raise_for_status()
        eventually(lambda: client.get("/hub/api/users/admin").json()["server"])
        started = client.get("/user/admin/api/status").json()["started"]

        process = psutil.Process(hub.pid)
        assert process.cmdline()[1:] == ["-m", "jupyterhub"]
        hub.stop(kill=True)
        assert not alive([process])
        hub.start()

        eventually(lambda: client.get("/user/admin/api/status").is_success)
        assert client.get("/user/admin/api/status").json()["started"] == started


def test_a_hub_that_dies_at_start_is_quoted(local_plane, tmp_path):
    hub = LocalHub(tmp_path, kubeconfig=local_plane.kubeconfig, config="raise KeyError('typo')")
    with pytest.raises(LocalClusterError, match=r"(?s)JupyterHub exited.*KeyError: 'typo'"):
        hub.start()
