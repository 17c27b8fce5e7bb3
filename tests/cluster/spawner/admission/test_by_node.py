"""Limits that hold for what a pod really gets, on the real hub and scheduler."""

import pytest

from hubslice_cli.local.nodes import node
from tests.support.hubs import env_of, eventually, running_hub, with_hubslice

GPU = "nvidia.com/gpu"
NEVER = {"open": "00:00-24:00", "holidays": ["01-01..12-31"]}
CLAIMS = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]}
CATALOG = {
    "currency": "EUR",
    "pools": {
        name: {"labels": {"pool": name}, "gpu": {"model": "T4"}, "rates": {"gpu": 4}} | more
        for name, more in {"closed": {"hours": NEVER}, "barred": {}, "shared": {}}.items()
    },
    "templates": {
        "roaming": {"cpu": 1, "memory": "1Gi", "gpu": 1},
        "claiming": {"kubespawner_override": {"extra_pod_config": CLAIMS}},
        "loose": {"memory": {"guarantee": "1Gi", "limit": "128Gi"}},
    },
    "quotas": {
        "default": {"cpu": 4, "memory": "8Gi", "gpus": 1, "gpus_by_pool": {"barred": 0}},
        "users": {"spent": {"cpu_hours": 0, "per": "day"}},
    },
}


@pytest.fixture(scope="module", params=[True, False], ids=["seeing nodes", "blind"])
def hub(plane, nodes, tmp_path_factory, request):
    directory = tmp_path_factory.mktemp("hub")
    with running_hub(plane, directory, with_hubslice(CATALOG), sees_cluster=request.param) as hub:
        hub.sees_nodes = request.param
        yield hub


@pytest.fixture(scope="module")
def nodes(add_nodes):
    add_nodes(
        *(
            node(it, cpu="64", labels={"pool": it}, resources={GPU: 8})
            for it in ("closed", "barred")
        ),
        node("shared", labels={"pool": "shared", f"{GPU}.replicas": "4"}, resources={GPU: 4}),
    )


def test_a_template_without_a_pool_gets_only_what_its_owner_may_have_and_pays_for_it(hub):
    user = hub.user()
    assert hub.run(user, "roaming")["spec"]["nodeName"] == "shared"
    share = 0.25 if hub.sees_nodes else 1
    eventually(lambda: hub.quota(user)["gpus"] == (share, 1))
    hub.stop(user)
    url = "/hubslice/ledger?since=2020-01-01&before=2999-01-01"
    (row,) = eventually(lambda: [it for it in hub.client.get(url).json()["rows"] if it["id"]])
    assert (row["pool"], float(row["rate"])) == ("shared" if hub.sees_nodes else None, 4 * share)


def test_a_claim_is_refused_under_a_limit(hub):
    user = hub.user()
    hub.start(user, "claiming")
    assert "cannot be counted against your GPU limit" in hub.progress(user)[-1]["message"]
    assert hub.pod(user) is None


def test_limits_are_lowered_to_the_quota_and_nothing_more_is_reserved(hub):
    user = hub.user()
    assert hub.templates(user)["loose"]["summary"] == "1 GiB (up to 8 GiB)"
    (container,) = hub.run(user, "loose")["spec"]["containers"]
    assert container["resources"] == {
        "limits": {"cpu": "4", "memory": str(8 * 2**30)},
        "requests": {"cpu": "0", "memory": str(2**30)},
    }
    assert env_of(container)["MEM_LIMIT"] == str(8 * 2**30)
    assert hub.quota(user)["cpu"] == (0, 4)


def test_a_spent_budget_refuses_a_server_that_reserves_no_cores(hub):
    assert hub.templates(hub.user(name="spent"))["loose"]["status"] == "Budget spent"
