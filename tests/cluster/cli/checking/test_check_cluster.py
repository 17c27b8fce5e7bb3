"""`hubslice check --cluster`, on a real API server."""

import re
import socket

import pytest
from typer.testing import CliRunner

from hubslice_cli.demo.pools import fixed_nodes
from hubslice_cli.local import rbac
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.nodes import add_node, node
from hubslice_cli.main import app
from tests.support.local_cluster import eventually
from tests.support.paths import ROOT

pytestmark = pytest.mark.any_hub

DEMO = ROOT / "cli/hubslice_cli/demo/catalog.yaml"
TAINTS = {
    "reserved": ["sku"],
    "usual": ["hub.jupyter.org/dedicated", "hubslice/batch", "node.kubernetes.io/unreachable"],
}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane:
        for each in fixed_nodes():
            add_node(plane.api, each)
        for name, keys in TAINTS.items():
            taints = [{"key": key, "value": "user", "effect": "NoSchedule"} for key in keys]
            add_node(plane.api, node(name, labels={"pool": name}, taints=taints))
        for namespace in ("jhub", "strict"):
            plane.create_namespace(namespace)
        every_rule = rbac.CHART_RULES + rbac.EXTRA_RULES
        plane.as_hub = plane.kubeconfig_for(
            "hub", "jhub", rules=every_rule, cluster_rules=rbac.EXTRA_CLUSTER_RULES
        )
        plane.as_plain = plane.kubeconfig_for("plain", "strict", rules=rbac.CHART_RULES)
        plane.kubeconfig_for("bare", "strict", rules=rbac.CHART_RULES[:1])
        limits = [{"type": "Container", "max": {"cpu": "2"}}]
        plane.api.post(
            "/api/v1/namespaces/strict/limitranges",
            {"metadata": {"name": "small"}, "spec": {"limits": limits}},
        )
        yield plane


@pytest.fixture
def check(plane, tmp_path):
    def check(text, *options, kubeconfig=plane.kubeconfig):
        path = tmp_path / "hubslice.yaml"
        path.write_text(text)
        arguments = ["check", str(path), "--cluster", *options]
        result = CliRunner().invoke(app, arguments, env={"KUBECONFIG": str(kubeconfig)})
        warnings, _, errors = result.stderr.partition("HubSlice cannot")
        assert result.exit_code == bool(errors), result.exception
        return tuple(
            [line.strip() for line in part.splitlines()[1:]] for part in (errors, warnings)
        )

    return check


@pytest.mark.parametrize("caller", ["kubeconfig", "as_hub"])
def test_the_demos_catalog_fits_its_nodes_but_for_a_pool_at_zero(check, plane, caller):
    errors, warnings = check(DEMO.read_text(), kubeconfig=getattr(plane, caller))
    (warning,) = (line for line in warnings if "vGPU" not in line)
    assert errors == []
    assert "pools.h100.labels: its templates were not held against nodes" in warning


def test_all_that_does_not_fit_is_found_with_its_line(check):
    errors, warnings = check("""\
pools:
  a100: {labels: {pool: a100}, gpu: {model: A100-80GB, mig: mixed}}
  typo: {labels: {pool: a10O}}
  reserved: {labels: {pool: reserved}}
  usual: {labels: {pool: usual}}
templates:
  lost: {pool: typo}
  whole: {pool: a100, gpu: {mig: 7g.80gb}, memory: 2Ti}
  barred: {pool: reserved, cpu: 9}
  fine: {pool: usual, cpu: 8}
  range: {pool: usual, memory: {min: 1Gi, max: 33Gi}}
  raw: {kubespawner_override: {priority_class_name: gold, node_selector: {pol: cpu}}}
  apart: {resources: {nvidia.com/gpu: 1}, cpu: 100}
""")
    assert errors == [
        "line 3: pools.typo.labels: no node has the label 'pool=a10O'; did you mean 'a100'?",
        "line 8: templates.whole.gpu: none of its nodes offers nvidia.com/mig-7g.80gb; they offer "
        "nvidia.com/mig-1g.10gb, nvidia.com/mig-2g.20gb, nvidia.com/mig-3g.40gb",
        "line 8: templates.whole.memory: it needs 2048 GiB of memory, and its nodes offer at most "
        "990 GiB of memory",
        "line 9: templates.barred.cpu: it needs 9 cores, and its nodes offer at most 8 cores",
        "line 9: templates.barred: it does not tolerate its nodes' taint 'sku=user:NoSchedule'; "
        "give its pool the toleration {key: sku, operator: Exists, effect: NoSchedule}",
        "line 12: templates.raw: the cluster has no priority class gold",
        "line 12: templates.raw: no node has the label 'pol=cpu'; did you mean 'pool'?",
        "line 13: templates.apart: no one node offers all that it needs",
    ]
    (warning,) = warnings
    assert "line 11: templates.range.memory: at the top of its range, it needs 33 GiB" in warning


def test_the_hubs_own_tolerations_count(check, tmp_path):
    catalog = "{pools: {r: {labels: {pool: reserved}}}, templates: {t: {pool: r}}}"
    values = "singleuser: {extraTolerations: [{key: sku, operator: Exists}]}\n"
    (tmp_path / "values.yaml").write_text(values)
    assert len(check(catalog)[0]) == 1
    assert check(catalog, "-f", str(tmp_path / "values.yaml")) == ([], [])
    assert check(f"{values}custom: {{hubslice: {catalog}}}") == ([], [])


def test_optional_rights_are_warned_of_and_the_namespaces_limits_hold(check):
    errors, warnings = check("templates: {t: {cpu: 4}}", "-n", "strict", "--service-account=plain")
    files = [line.rpartition("/")[2] for line in warnings]
    assert errors == ["line 1: templates.t: the cluster allows at most 2 cores for each container"]
    assert files == ["cluster-view.yaml", "volumes.yaml", "namespace-limits.yaml", "resize.yaml"]
    assert "strict/plain lacks [patch] on pods/resize, so a running server" in warnings[-1]


def test_a_template_past_the_namespaces_whole_quota(check, plane):
    quotas = "/api/v1/namespaces/jhub/resourcequotas"
    hard = {"hard": {"requests.nvidia.com/gpu": "1"}}
    plane.api.post(quotas, {"metadata": {"name": "gpus"}, "spec": hard})
    eventually(lambda: plane.api.get(f"{quotas}/gpus")["status"].get("hard"))
    (error,) = check("templates: {one: {gpu: 1}, two: {gpu: 2}}")[0]
    assert "templates.two: the hub's whole share of the cluster is 1 nvidia.com/gpu" in error


def test_rights_that_the_hub_needs_are_errors(check):
    catalog = "pools: {a: {labels: {pool: a100}, hours: {open: 06:00-24:00, keep: 20%}}}"
    events, view, handover = check(catalog, "--service-account=bare")[0]
    assert "lacks [get, list, watch] on events, which the chart's own Role gives" in events
    assert "lacks [list, watch] on nodes" in view
    assert "lacks [get, patch] on nodes, [create] on pods/eviction" in handover


def test_what_could_not_be_checked_is_said(check, plane):
    errors, warnings = check("{}", "-n", "jhub", kubeconfig=plane.as_plain)
    assert errors == ["you may not list nodes, so no pool or template was checked"]
    assert "the hub's rights were not checked" in warnings[0]
    assert "give --namespace" in check("{}", "--service-account=nobody")[1][0]
    assert "'default' has no service account 'hub'" in check("{}", "-n", "default")[0][0]


def test_a_cluster_that_does_not_answer_is_named(plane, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{closed.getsockname()[1]}"
        kubeconfig = tmp_path / "kubeconfig"
        kubeconfig.write_text(re.sub(r"https://[\d.:]+", server, plane.kubeconfig.read_text()))
        arguments = ["check", str(DEMO), "--cluster", "--kubeconfig", str(kubeconfig)]
        result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 1
    assert f"cannot read the cluster at {server}" in result.stderr


def test_a_pool_that_omits_its_nodes_replicas_is_warned_of(check):
    assert check("pools:\n  p: {labels: {pool: t4}, gpu: {model: T4}}\n") == (
        [],
        [
            "line 2: pools.p.gpu: the catalog says replicas: 1, but the labels of t4-1 say 4; "
            "the hub charges by a node's labels"
        ],
    )
