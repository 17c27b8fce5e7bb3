"""Reports and metrics of a real hub: by route, command, browser and Prometheus's scrape."""

import csv
import json
import random
import re
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from hubslice_cli.local.nodes import node
from hubslice_cli.main import app
from hubslice_spawner.store import tables
from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import eventually, log_in, running_hub, screenshot, with_hubslice
from tests.support.ledgers import row
from tests.support.simulation import HOUR

pytestmark = [pytest.mark.cluster, pytest.mark.any_hub]

ROOT = Path(__file__).parents[2]
CATALOG = {
    "time_zone": "UTC",
    "currency": "EUR",
    "rates": {"cpu": "0.03", "gpu": "2.10"},
    "pools": {"a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}}},
    "templates": {
        "small": {"cpu": 1, "images": {"python": "python:3", "r": "r:4"}},
        "slice": {"pool": "a100", "cpu": 2, "memory": "1Gi", "gpu": {"mig": "1g.10gb"}},
        "train": {"pool": "a100", "gpu": {"mig": "3g.40gb"}, "groups": ["vision"]},
        "special": {"cpu": 8, "on_request": True},
    },
    "teams": {
        "vision": {"gpus": 2, "gpu_hours": 900, "per": "week", "leads": ["lea"]},
        "speech": {"cpu": 1, "cost_center": "<b>C2</b>"},
    },
}
PROFILE_FOR_EACH = (
    "c.KubeSpawner.profile_list = lambda spawner: [{'display_name': f'own-{spawner.user.name}'}]\n"
)
TODAY = datetime.now(UTC).date()
PAST = {"since": str(TODAY - timedelta(20)), "before": str(TODAY - timedelta(2))}


def past_runs():
    rng = random.Random(0)
    for _ in range(400):
        number, start = (
            rng.randrange(40),
            int(time.time()) - rng.randrange(HOUR * 9, HOUR * 24 * 29),
        )
        team = [("vision", None), ("speech", "<b>C2</b>"), (None, None)][number % 3]
        yield row(
            f"person{number}",
            start,
            start + rng.randrange(8 * HOUR),
            **dict(zip(("team", "cost_center"), team, strict=True)),
            template="train",
            pool="a100",
            gpus=rng.choice(["1/7", "3/7"]),
            rate="0.930000",
            currency="EUR",
        )


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    slices = {"nvidia.com/mig-1g.10gb": 4, "nvidia.com/mig-3g.40gb": 1}
    add_nodes(node("a100", cpu=16, memory="64Gi", labels={"pool": "a100"}, resources=slices))
    config = PROFILE_FOR_EACH + with_hubslice(CATALOG)
    with running_hub(plane, tmp_path_factory.mktemp("hub"), config) as hub:
        hub.user(name="lea")
        hub.run(hub.user("vision", name="ann"), "slice")
        hub.run(hub.user(name="eve"), "own-eve")
        hub.start(hub.user("speech", name="bob"), "slice")
        hub.ask("eve", "special").raise_for_status()
        engine = sa.create_engine(f"sqlite:///{hub.local.directory}/hubslice.sqlite")
        with engine.begin() as db:
            db.execute(tables.ledger.insert(), list(past_runs()))
        engine.dispose()
        eventually(lambda: report(hub).json()["total"]["refusals"])
        yield hub


def report(hub, token=None, **query):
    headers = {"Authorization": f"token {token}"} if token else {}
    return hub.client.get("/hubslice/reports", params=query, headers=headers)


def test_totals_equal_those_of_the_ledgers_route(hub):
    rows = hub.client.get("/hubslice/ledger", params=PAST).json()["rows"]
    total = report(hub, by="person", **PAST).json()["total"]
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
        ({"by": "colour"}, "by: Input should be 'team', 'cost_center'"),
        ({"since": "2026-02-30"}, "since: Input should be a valid date"),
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
    table = run().splitlines()
    assert {line.split("  ")[0] for line in table[3:-2]} == {"vision", "speech", "(no team)"}
    assert table[-1].split()[:2] == ["Total", f"{answer['total']['hours']:,.2f}"]
    assert "valid date" in run("--since=monday", code=1)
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


@pytest.mark.browser
def test_the_page_draws_filters_and_exports(hub):
    with launch_chromium() as browser:
        page = log_in(browser, hub.url, "admin", hub.local.password, "/hub/hubslice/reports")
        expect(page.get_by_role("img", name="GPU-hours by day")).to_be_visible()
        for theme in ("dark", "light"):
            page.evaluate("theme => document.documentElement.dataset.bsTheme = theme", theme)
            screenshot(page, f"reports-{theme}")
            assert axe_violations(page, "main") == []

        page.get_by_role("link", name="speech", exact=True).click()
        expect(page.get_by_role("rowheader", name="bob")).to_be_visible()
        expect(page.get_by_role("rowheader", name="ann")).to_have_count(0)
        page.get_by_role("combobox", name="By").select_option("cost_center")
        page.get_by_label("First day").fill(PAST["since"])
        page.get_by_role("button", name="Show").press("Enter")
        expect(page.get_by_role("rowheader", name="<b>C2</b>")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").click()
        assert download.value.suggested_filename.startswith(f"hubslice-cost_center-{PAST['since']}")
        lines = download.value.path().read_text(encoding="utf-8-sig").splitlines()
        assert [(r["cost_center"], r["refusals"]) for r in csv.DictReader(lines)] == [
            ("<b>C2</b>", "1")
        ]

        page.set_viewport_size({"width": 375, "height": 700})
        page.get_by_text("The charts as a table").click()
        screenshot(page, "reports-narrow")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert axe_violations(page, "main") == []
        page.get_by_label("First day").fill("2001-01-01")
        page.get_by_label("Last day").fill("2001-01-31")
        page.get_by_role("button", name="Show").click()
        expect(page.get_by_text("No server ran from 2001-01-01 to 2001-01-31")).to_be_visible()
