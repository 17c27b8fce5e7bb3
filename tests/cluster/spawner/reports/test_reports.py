"""Reports and metrics of a real hub: by route, command and Prometheus's scrape."""

import csv
import json
import re
import time
from decimal import Decimal

import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from hubslice_cli.main import app
from tests.support.hubs import eventually
from tests.support.paths import ROOT
from tests.support.sites import reporting_hub
from tests.support.sites.reporting_hub import PAST, report

hub = reporting_hub.hub
pytestmark = pytest.mark.any_hub


def test_totals_equal_those_of_the_ledgers_route(hub):
    rows = hub.client.get("/hubslice/ledger", params=PAST).json()["rows"]
    total = report(hub, by="person", **PAST).json()["total"]
    assert {r["kind"] for r in rows} == {"notebook"}
    (refusal,) = hub.client.get("/hubslice/interventions").json()["interventions"]
    assert (refusal["kind"], refusal["workload_kind"]) == ("refusal", "notebook")
    for figure in ("hours", "cpu_hours", "gpu_hours"):
        assert total[figure] == pytest.approx(sum(r[figure] for r in rows), rel=1e-12)
    rounding = len(rows) * Decimal("0.0000005")
    assert abs(Decimal(total["cost"]["EUR"]) - sum(Decimal(r["cost"]) for r in rows)) <= rounding


def test_what_a_server_reports_becomes_utilisation(hub):
    eventually(lambda: "ann" in [r["name"] for r in report(hub, by="person").json()["rows"]])
    span = {"seconds": 60, "cpu": 0.5, "memory": 2**29, "gpu": 0.75}
    hub.client.post("/hubslice/users/ann/usage", json={"spans": [span]}).raise_for_status()
    rows = {r["name"]: r for r in report(hub).json()["rows"]}
    shares = [f"{resource}_utilisation" for resource in ("cpu", "memory", "gpu")]
    assert [rows["vision"][share] for share in shares] == [0.25, 0.5, 0.75]
    assert [rows["speech"][share] for share in shares] == [None] * 3


def test_a_lead_sees_their_own_team_alone_and_others_nothing(hub):
    lea = hub.token("lea")
    answer = report(hub, lea, **PAST).json()
    (vision,) = [r for r in report(hub, **PAST).json()["rows"] if r["name"] == "vision"]
    assert (answer["rows"], answer["total"]) == ([vision], vision | {"name": None})
    people = report(hub, lea, by="person", format="csv").text
    assert ('"person0"' in people, '"person1"' in people, "bob" in people) == (True, False, False)
    assert report(hub, lea).json()["causes"] == []
    assert report(hub, lea, team="speech").status_code == 403
    assert report(hub, hub.token("ann")).status_code == 403
    with hub.logged_in("ann") as browser:
        assert browser.get("/hubslice/reports?format=csv").status_code == 403
    with hub.logged_in("lea") as browser:
        assert "speech" not in browser.get("/hubslice/reports").raise_for_status().text


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"by": "colour"}, "by: must be 'team', 'cost_center'"),
        ({"since": "2026-02-30"}, "since: must be a date"),
        ({"since": "2026-02-02", "until": "2026-02-01"}, "2026-02-02, comes after the last"),
        ({"before": "2026-02-02", "until": "2026-02-01"}, "before or until, not both"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(hub, query, words):
    answer = report(hub, **query)
    assert answer.status_code == 400
    assert words in answer.json()["message"]


def test_the_command_prints_a_table_csv_or_json(hub):
    env = {"JUPYTERHUB_API_URL": f"{hub.url}/hub/api", "JUPYTERHUB_API_TOKEN": hub.token("admin")}

    def run(*more, code=0, **changes):
        days = [f"--{name}={day}" for name, day in PAST.items()]
        result = CliRunner().invoke(app, ["report", *days, *more], env=env | changes)
        assert result.exit_code == code, result.output
        return result.output

    answer = report(hub, by="pool", **PAST).json()
    assert json.loads(run("--by", "pool", "--format", "json")) == answer
    (line,) = csv.DictReader(run("--by=pool", "--format=csv").splitlines())
    assert (line["pool"], line["cost_EUR"]) == ("a100", answer["total"]["cost"]["EUR"])
    (line,) = csv.DictReader(run("--by=kind", "--format=csv").splitlines())
    assert (line["kind"], line["cost_EUR"]) == ("notebook", answer["total"]["cost"]["EUR"])
    table = run().splitlines()
    assert {line.split("  ")[0] for line in table[3:-2]} == {"vision", "speech", "(no team)"}
    assert table[-1].split()[:2] == ["Total", f"{answer['total']['hours']:,.2f}"]
    assert "must be a date" in run("--since=monday", code=1)
    assert "403" in run(code=1, JUPYTERHUB_API_TOKEN=hub.token("ann"))
    assert "--hub" in run(code=1, JUPYTERHUB_API_URL=None)


@pytest.fixture(scope="module")
def samples(hub):
    def scrape():
        families = text_string_to_metric_families(hub.client.get(f"{hub.url}/hub/metrics").text)
        found = [s for each in families for s in each.samples if s.name.startswith("hubslice_")]
        is_fresh = any(s.name.endswith("timestamp_seconds") and s.value > began for s in found)
        return is_fresh and any(s.value for s in found if "refusals" in s.name) and found

    began = time.time()
    return eventually(scrape, 60)


def test_metrics_tell_the_hubs_state_and_name_no_user(samples):
    values = {(s.name.removeprefix("hubslice_"), *s.labels.values()): s.value for s in samples}
    expected = {
        ("pool_gpus_offered", "a100"): 1,
        ("pool_gpus_held", "a100"): 1 / 7,
        ("template_servers", "slice"): 1,
        ("template_servers", "train"): 0,
        ("template_servers", "(other)"): 1,
        ("template_free_places", "small"): 14,
        ("template_free_places", "slice"): 3,
        ("template_free_places", "train"): 1,
        ("team_used", "gpus", "vision"): 1 / 7,
        ("team_limit", "gpus", "vision"): 2,
        ("team_limit", "gpu_hours", "vision"): 900,
        ("pending_requests",): 1,
        ("refusals_total", "over_quota", "true"): 1,
        ("forced_stops_total", "budget", "true"): 0,
        ("watch_up", "nodes"): 1,
        ("missing_rbac_rules",): 0,
        ("alerts",): 0,
    }
    assert {key: values.get(key) for key in expected} == pytest.approx(expected)
    assert not re.search(r"\b(ann|bob|eve|person\d+)\b", str(list(values)))


def test_the_dashboard_and_the_manual_use_the_metrics_that_the_hub_exports(samples):
    labels = {sample.name: {"job", *sample.labels} for sample in samples}
    dashboard = (ROOT / "grafana/hubslice.json").read_text()
    for text in (dashboard, (ROOT / "docs/metrics.md").read_text()):
        assert set(re.findall(r"hubslice_\w+", text)) == labels.keys()
    for target in (t for panel in json.loads(dashboard)["panels"] for t in panel["targets"]):
        query = target["expr"]
        grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query)))
        assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(grouped)
        for name, selector in re.findall(r"(hubslice_\w+){(.*?)}", query):
            assert set(grouped) | set(re.findall(r"(\w+)=", selector)) <= labels[name], query
            wanted = dict(re.findall(r'(\w+)="(.*?)"', selector)).items()
            assert any(s.name == name and wanted <= s.labels.items() for s in samples), query
