"""The docs' commands and configs, as they stand there, on a hub with the README's catalog."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from hubslice_cli.local.nodes import node
from hubslice_cli.local.programs import ensure_programs
from tests.support.chart import read
from tests.support.hubs import eventually, running_hub
from tests.support.manual import ROOT, example
from tests.support.planning import hubslice, sound
from tests.support.programs import program

pytestmark = pytest.mark.any_hub

SCRAPER = "token-of-prometheus"


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    slices = {"nvidia.com/mig-1g.10gb": 4, "nvidia.com/mig-3g.40gb": 1}
    labels = {"pool": "a100", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB"}
    add_nodes(node("gpu-1", cpu=32, memory="256Gi", labels=labels, resources=slices))
    directory = tmp_path_factory.mktemp("manual")
    (directory / "hub").mkdir()
    (directory / "hub/hubslice.yaml").write_text(example("README", "yaml"))
    config = f"__import__('os').environ['PROMETHEUS_TOKEN'] = {SCRAPER!r}\n"
    config += example("README", "python", "configure(") + example("metrics", "python")
    with running_hub(plane, directory, config) as hub:
        hub.run(hub.user(name="ann"), "slice")
        yield hub


@pytest.fixture
def run(hub, plane, tmp_path):
    """Runs the one block of commands that has this text, with our hub in place of the reader's."""
    (tmp_path / "hubslice.yaml").write_text(example("README", "yaml"))
    curl = program("curl", "curl")
    folders = Path(sys.executable).parent, ensure_programs(), os.environ["PATH"], curl.parent
    env = {
        "PATH": os.pathsep.join(map(str, folders)),
        "HOME": str(tmp_path),
        "KUBECONFIG": str(plane.kubeconfig),
        "NAMESPACE": "manual",
        "TOKEN": hub.local.admin_token,
    }

    def run(page, containing, **ours):
        commands = example(page, "sh", containing).replace("https://hub.example.org", hub.url)
        for theirs, value in ({"=...": "=$TOKEN"} | ours).items():
            commands = commands.replace(theirs, value)
        assert "://" not in commands.replace(hub.url, "")
        command = ["bash", "-eo", "pipefail", "-c", commands]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_the_rest_calls(run):
    output = run("api", "curl")
    description, end = json.JSONDecoder().raw_decode(output)
    used = {limit["resource"]: limit["used"] for limit in json.loads(output[end:])["limits"]}
    assert (description["openapi"][:3], used["cpu"]) == ("3.1", 2)


def test_the_scrape(hub):
    (job,) = read(example("metrics", "yaml", "scrape_configs"))["scrape_configs"]
    with httpx.Client(headers={"Authorization": f"Bearer {SCRAPER}"}, trust_env=False) as scraper:
        assert eventually(
            lambda: "hubslice_alerts" in scraper.get(hub.url + job["metrics_path"]).text
        )


def test_the_report_and_the_advice(run, tmp_path):
    run("reports", "hubslice report")
    (report,) = tmp_path.glob("*.csv")
    assert "gpu_hours" in report.read_text()
    assert eventually(lambda: "From 1 run" in run("planning", "--hub"))


def test_a_catalog_is_drafted_checked_and_applied(run, hub, tmp_path):
    assert "a100-1g.10gb" in sound(run("planning", "--from-cluster")).templates

    shutil.copy(ROOT / "helm-values/base.yaml", tmp_path / "values.yaml")
    assert "fits the cluster" in run("catalog-checking", "--cluster", jupyterhub=hub.namespace)

    run("install", "create configmap")
    applied = hub.kube.get("/api/v1/namespaces/manual/configmaps/hubslice")["data"]
    assert applied == {"hubslice.yaml": example("README", "yaml")}


def test_the_mig_config_is_applied(run, plane, tmp_path):
    plane.create_namespace("gpu-operator")
    hubslice(
        "plan", "-", "--write-mig-config", tmp_path / "mig.yaml", input=example("planning", "yaml")
    )
    run("planning", "mig.yaml", NODE="gpu-1")
    label = plane.api.get("/api/v1/nodes/gpu-1")["metadata"]["labels"]["nvidia.com/mig.config"]
    applied = plane.api.get("/api/v1/namespaces/gpu-operator/configmaps/hubslice-mig-config")
    assert label in read(applied["data"]["config.yaml"])["mig-configs"]


def test_the_job_is_valid(plane):
    job = read(example("day-and-night", "yaml", "kind: Job"))
    del job["metadata"]["namespace"]
    plane.api.post("/apis/batch/v1/namespaces/default/jobs?dryRun=All&fieldValidation=Strict", job)


def test_the_marks_of_a_lost_hub_are_shown_and_removed(run, plane, add_nodes):
    marks = {f"hubslice/{name}": "lent" for name in ("hub", "pool", "closed", "kept", "batch")}
    taints = [
        {"key": f"hubslice/{name}", "effect": "NoSchedule"} for name in ("notebooks", "batch")
    ]
    add_nodes(node("marked", labels=marks, taints=taints))
    assert "lent" in run("day-and-night", "kubectl get nodes")
    run("day-and-night", "kubectl taint")
    left = plane.api.get("/api/v1/nodes/marked")
    assert (marks.keys() & left["metadata"]["labels"], left["spec"].get("taints")) == (set(), None)
